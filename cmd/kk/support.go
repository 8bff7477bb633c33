package main

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/support"
	"github.com/kubekeel/kubekeel/modules/operation"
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
			return op.run(cmd.Context(), a, func(s *cluster.State) (*operation.Operation, error) {
				name := "support-" + s.Name + "-" + time.Now().Format("20060102-150405") + ".tar.gz"
				return pipelines.SupportBundle(s, cmp.Or(output, filepath.Join(a.workDir, name))), nil
			})
		},
	}
	op.add(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write (default: a new one in the work directory)")
	return cmd
}
