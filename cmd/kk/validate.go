package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func init() {
	register("", validateCommand)
	register("", schemaCommand)
}

func validateCommand(a *app) *cobra.Command {
	var file fileFlags
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a Cluster file without connecting anywhere",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			c, err := file.load()
			if err != nil {
				return err
			}
			if a.json {
				return json.NewEncoder(a.stdout).Encode(c.Summary())
			}
			for _, w := range c.Warnings {
				fmt.Fprintln(a.stderr, "warning:", report.Printable(w.String()))
			}
			fmt.Fprintf(a.stdout, "Cluster %s is valid. Its API endpoint is %s:%d (%s).\n", c.Name, c.Endpoint.Domain, c.Endpoint.Port, c.Endpoint.Mode)
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "HOST\tADDRESS\tINTERNAL\tROLES")
			for _, h := range c.Hosts {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", h.Name, h.Address, h.InternalAddress, strings.Join(h.Roles, ","))
			}
			return table.Flush()
		},
	}
	file.add(cmd)
	cmd.Flags().BoolVar(&file.SkipSecrets, "skip-secrets", false, "do not read ${env:...} and ${file:...} secrets")
	return cmd
}

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the Cluster file, for editors",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := config.Schema()
			if err != nil {
				return failure{err}
			}
			_, err = fmt.Fprintln(a.stdout, strings.TrimSpace(string(schema)))
			return err
		},
	}
}
