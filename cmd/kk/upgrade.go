package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/upgrade"
)

func init() { register("", upgradeCommand) }

func upgradeCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Upgrade %s?"}
	var o upgrade.Options
	var rollback bool
	cmd := &cobra.Command{
		Use:   "upgrade -f FILE [-a ARTIFACT]",
		Short: "Upgrade Kubernetes, and what kk installed with it",
		Long: "Upgrade to the file's Kubernetes release or, if it names none, to the artifact's newest.\n" +
			"Each minor on the way is one hop, which begins with a backup in the work directory.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !rollback {
				return op.run(cmd.Context(), a, pipelines.Upgrade(o))
			}
			op.question = "Stop %s, lose those writes, and go back?"
			return op.run(cmd.Context(), a, pipelines.Rollback)
		},
	}
	op.add(cmd)
	op.file.addVersion(cmd)
	addSupplyFlags(cmd, &op.options)
	addDrainFlags(cmd, &o.Drain)
	cmd.Flags().IntVar(&o.Batch, "batch", 1, "how many workers are drained at once")
	cmd.Flags().BoolVar(&o.WithEtcd, "with-etcd", true, "upgrade etcd too")
	cmd.Flags().BoolVar(&rollback, "rollback", false, "go back to the backup from before the last hop; later writes are lost")
	cmd.MarkFlagsMutuallyExclusive("rollback", "with-kubernetes")
	return cmd
}
