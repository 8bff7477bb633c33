package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("secrets", rotateKeyCommand) }

func rotateKeyCommand(a *app) *cobra.Command {
	op := clusterCommand{question: "Encrypt the Secrets of %s under a new key?"}
	cmd := &cobra.Command{
		Use:   "rotate-key -f FILE",
		Short: "Encrypt every Secret again, under a new key",
		Long: "Encrypt every Secret again, under a new key. It begins with a backup in the work directory,\n" +
			"and restarts each API server three times, one at a time.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return op.run(cmd.Context(), a, pipelines.RotateKey) },
	}
	op.add(cmd)
	return cmd
}
