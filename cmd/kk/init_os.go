package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/plan"
)

func init() { register("init", initOSCommand) }

func initOSCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, options: plan.Options{WithPackages: true}, question: "Install OS packages for %s?"}
	cmd := &cobra.Command{
		Use:   "os -f FILE [-a ARTIFACT]",
		Short: "Install the OS packages that the hosts lack",
		Long:  "Install the OS packages that the hosts lack: from the artifact with -a, and otherwise from the hosts' own repositories.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return op.run(cmd.Context(), a, pipelines.InitOS)
		},
	}
	op.add(cmd)
	return cmd
}
