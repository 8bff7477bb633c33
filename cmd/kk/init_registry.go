package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("init", initRegistryCommand) }

func initRegistryCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Install an image registry for %s?"}
	cmd := &cobra.Command{
		Use:   "registry -f FILE [-a ARTIFACT]",
		Short: "Install an image registry on the registry hosts, and have the nodes trust it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return op.run(cmd.Context(), a, pipelines.InitRegistry)
		},
	}
	op.add(cmd)
	return cmd
}
