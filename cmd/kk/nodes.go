package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() {
	register("add", addNodesCommand)
	register("delete", deleteNodeCommand)
}

func addNodesCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Add the new hosts to %s?"}
	cmd := &cobra.Command{
		Use:   "nodes -f FILE [-a ARTIFACT]",
		Short: "Join the file's new workers, control planes and etcd members",
		Long: "Join the file's new workers, control planes and etcd members, at the cluster's versions.\n" +
			"On the other hosts it changes only what must follow; kk create cluster applies other edits.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return op.run(cmd.Context(), a, pipelines.AddNodes)
		},
	}
	op.add(cmd)
	op.file.addRuntime(cmd)
	addSupplyFlags(cmd, &op.options)
	addPreflightFlags(cmd, &op.options)
	return cmd
}

func deleteNodeCommand(a *app) *cobra.Command {
	var op clusterCommand
	var drain nodes.Evict
	cmd := &cobra.Command{
		Use:   "node NAME... -f FILE",
		Short: "Drain and remove nodes or etcd members, also dead ones",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return errors.New("no node was named\n  Run kk delete node NAME -f FILE.")
			}
			op.question = "Remove " + strings.ReplaceAll(strings.Join(names, ", "), "%", "%%") + " from %s?"
			return op.run(cmd.Context(), a, pipelines.DeleteNodes(names, drain))
		},
	}
	op.add(cmd)
	addDrainFlags(cmd, &drain)
	return cmd
}

func addDrainFlags(cmd *cobra.Command, drain *nodes.Evict) {
	cmd.Flags().DurationVar(&drain.Timeout, "drain-timeout", 5*time.Minute, "how long a node's pods may take to leave")
	cmd.Flags().BoolVar(&drain.Force, "force-drain", false, "then delete those that are left, whatever their disruption budget")
}
