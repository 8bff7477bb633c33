package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func init() { register("init", initRegistryCommand) }

var errNoPrivateRegistry = errors.New("the file names no registry\n  Set registry.privateRegistry, such as registry.example.com:5000.")

func initRegistryCommand(a *app) *cobra.Command {
	op := operation{bundle: &bundleFlags{}, question: "Install an image registry for %s?"}
	cmd := &cobra.Command{
		Use:   "registry -f FILE [-a ARTIFACT]",
		Short: "Install an image registry on the registry hosts, and have the nodes trust it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return op.run(cmd.Context(), a, func(s *cluster.State) (pipeline.Pipeline, error) {
				switch {
				case !s.Pulls():
					return pipeline.Pipeline{}, errNoPrivateRegistry
				case len(s.HostsWith(config.RoleRegistry)) == 0:
					return pipeline.Pipeline{}, errors.New("no host has the role registry\n  List one under roleGroups.registry.")
				}
				return pipelines.InitRegistry(s), nil
			})
		},
	}
	op.add(cmd)
	return cmd
}
