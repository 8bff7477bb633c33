package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/health/support"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("", supportCommand) }

func supportCommand(a *app) *cobra.Command {
	var op clusterCommand
	var output string
	cmd := &cobra.Command{
		Use:   "support-bundle -f FILE [-o FILE]",
		Short: "Gather journals, configs and the cluster's state, without secrets",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output != "" {
				if err := support.CheckOutput(output); err != nil {
					return err
				}
			}
			return op.run(cmd.Context(), a, pipelines.SupportBundle(output))
		},
	}
	op.add(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write (default: a new one in the work directory)")
	return cmd
}
