package main

import (
	"errors"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() {
	register("etcd", backupCommand)
	register("etcd", restoreCommand)
}

func backupCommand(a *app) *cobra.Command {
	var op clusterCommand
	var output string
	var keys []string
	cmd := &cobra.Command{
		Use:   "backup -f FILE -o BACKUP",
		Short: "Save a verified snapshot of etcd, with the cluster's CAs and keys",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output == "" {
				return errors.New("the backup has no name\n  Give one with -o BACKUP.")
			}
			recipients, err := backup.ParseRecipients(keys)
			if err != nil {
				return err
			}
			return op.run(cmd.Context(), a, pipelines.Backup(backup.Output{Path: output, Recipients: recipients}))
		},
	}
	op.add(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write; it may replace an earlier backup of this cluster")
	cmd.Flags().StringArrayVar(&keys, "encrypt-to", nil, "encrypt it with age for this `recipient`; may be repeated")
	return cmd
}

func restoreCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Stop %s, and replace its state with the backup's?"}
	var identityFile string
	cmd := &cobra.Command{
		Use:   "restore -f FILE BACKUP [-a ARTIFACT]",
		Short: "Bring a cluster back from a backup, also onto wiped hosts",
		Long: "Bring a cluster back from a backup, also onto wiped hosts.\n" +
			"What it replaces stays on each host, under etcd.backupDir.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("restore takes one backup\n  Give the file that kk etcd backup wrote.")
			}
			identities, err := backup.ReadIdentities(identityFile)
			if err != nil {
				return err
			}
			return op.run(cmd.Context(), a, pipelines.Restore(sync.OnceValues(func() (*backup.File, error) { return backup.Open(args[0], identities...) })))
		},
	}
	op.add(cmd)
	cmd.Flags().StringVar(&identityFile, "identity", "", "the `file` with age's secret key, for an encrypted backup")
	addSupplyFlags(cmd, &op.options)
	addPreflightFlags(cmd, &op.options)
	return cmd
}
