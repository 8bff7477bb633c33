package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/runtime/config"
)

func init() { register("create", createConfigCommand) }

func createConfigCommand(a *app) *cobra.Command {
	var path, name, kubernetes string
	var from fromCluster
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Write a Cluster file to start from, or that of a running cluster",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := cmp.Or(path, "config-"+name+".yaml")
			if from.target != "" {
				text, err := from.describe(cmd.Context(), a, name)
				if err != nil {
					return err
				}
				return a.writeNew(path, text)
			}
			version, err := config.ParseVersion(kubernetes)
			if err != nil {
				return fmt.Errorf("--with-kubernetes: %w", err)
			}
			text := config.Starter(name, version.String())
			if _, err := config.Parse(path, text, config.Options{}); err != nil {
				return err
			}
			return a.writeNew(path, text)
		},
	}
	cmd.Flags().StringVarP(&path, "filename", "f", "", "the `file` to write, or - for stdout (default config-NAME.yaml)")
	cmd.Flags().StringVar(&name, "name", "sample", "the cluster's name")
	cmd.Flags().StringVar(&kubernetes, "with-kubernetes", config.DefaultKubernetesVersion, "the Kubernetes `version`")
	from.add(cmd)
	return cmd
}

// writeNew writes a starting file, and replaces one only with --yes.
func (a *app) writeNew(path string, text []byte) error {
	if path == "-" || a.dryRun {
		_, err := a.stdout.Write(text)
		return err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !a.yes {
		return fmt.Errorf("%s exists\n  Name another file with -f, or add --yes to replace it.", path)
	}
	// Passwords will go into it.
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	fmt.Fprintln(a.stderr, "Wrote", path)
	return nil
}
