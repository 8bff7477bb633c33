package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("", adoptCommand) }

func adoptCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Adopt %s?"}
	cmd := &cobra.Command{
		Use:   "adopt -f FILE [-a ARTIFACT]",
		Short: "Take over a running kubeadm or KubeKey cluster, and restart nothing",
		Long: "Take a backup, and write kk's records on the hosts. Where the file is silent, what is live holds from then on.\n" +
			"It also gives a cluster of kk's its lost records back; the artifact that built it then tells the versions that nothing else does.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return op.run(cmd.Context(), a, pipelines.Adopt) },
	}
	op.add(cmd)
	return cmd
}
