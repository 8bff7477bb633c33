package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func init() { register("artifact", artifactImportCommand) }

func artifactImportCommand(a *app) *cobra.Command {
	var from artifactFlags
	cmd := &cobra.Command{
		Use:   "import -a FILE",
		Short: "Check an artifact and put it in the cache, for commands without -a",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b, err := from.open()
			if err != nil {
				return err
			}
			defer b.Close()
			changed, err := a.store().Import(cmd.Context(), from.paths, a.dryRun)
			switch {
			case err != nil:
				return failure{err}
			case a.json:
				return a.printJSON(struct {
					Changed bool `json:"changed"`
				}{changed})
			case !changed:
				fmt.Fprintln(a.stdout, "Already in", a.store())
			case a.dryRun:
				fmt.Fprintln(a.stdout, "Would import into", a.store())
			default:
				fmt.Fprintln(a.stdout, "Imported into", a.store())
			}
			return nil
		},
	}
	from.add(cmd)
	return cmd
}
