package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("delete", deleteClusterCommand) }

func deleteClusterCommand(a *app) *cobra.Command {
	op := clusterCommand{question: "Delete %s, with all its objects?"}
	var all bool
	cmd := &cobra.Command{
		Use:   "cluster -f FILE",
		Short: "Remove what kk installed from the hosts",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return op.run(cmd.Context(), a, pipelines.DeleteCluster(all))
		},
	}
	op.add(cmd)
	cmd.Flags().BoolVarP(&all, "all", "A", false, "also remove containerd and its images, and the registry, where kk installed them")
	return cmd
}
