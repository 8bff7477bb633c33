package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func init() { register("create", createClusterCommand) }

func createClusterCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Create or update %s?"}
	cmd := &cobra.Command{
		Use:   "cluster -f FILE [-a ARTIFACT]",
		Short: "Make the hosts match a Cluster file",
		Long: "Make the hosts match a Cluster file: install, go on after an interruption, or add nodes.\n" +
			"It never removes or upgrades a node, and a second run changes nothing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return op.run(cmd.Context(), a, pipelines.CreateCluster)
		},
	}
	op.add(cmd)
	op.file.addVersion(cmd)
	op.file.addRuntime(cmd)
	addSupplyFlags(cmd, &op.options)
	addPreflightFlags(cmd, &op.options)
	flags := cmd.Flags()
	localStorage := flags.Bool("with-local-storage", false, "install a default StorageClass of local volumes, as storage.local does")
	skipAddons := flags.Bool("skip-install-addons", false, "leave out the file's addons")
	op.adjust = func(c *config.Cluster) {
		if flags.Changed("with-local-storage") {
			c.Storage.Local = *localStorage
		}
		if *skipAddons {
			c.Addons = nil
		}
	}
	flags.BoolVar(&op.options.Hardened, "with-security-enhancement", false, "turn on auditing and strong TLS, and turn off profiling; the cluster keeps this")
	cmd.Flags().BoolVar(&op.options.Force, "force", false, "replace a Corefile that somebody edited in the cluster")
	return cmd
}
