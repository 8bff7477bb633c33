package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("", auditCommand) }

func auditCommand(a *app) *cobra.Command {
	var file fileFlags
	cmd := &cobra.Command{
		Use:   "audit -f FILE",
		Short: "Check the running cluster against the CIS Kubernetes Benchmark",
		Long:  "Check the running cluster against the CIS Kubernetes Benchmark.\nIt changes nothing, and exits 1 if an automated control fails.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var r cis.Report
			_, err := a.look(cmd.Context(), &file, pipelines.Audit(&r))
			switch {
			case err != nil:
				return err
			case a.json:
				err = a.printJSON(r)
			default:
				err = printAudit(a.stdout, r, a.quiet)
			}
			if failed := r.Count(cis.Fail); err == nil && failed > 0 {
				return failure{fmt.Errorf("%d controls fail\n  With kubernetes.profile: cis in the file, kk create cluster mends all that the file does not set otherwise.", failed)}
			}
			return err
		},
	}
	file.add(cmd)
	return cmd
}

func printAudit(w io.Writer, r cis.Report, quiet bool) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CONTROL\tVERDICT\tDEMAND")
	for _, c := range r.Controls {
		if quiet && c.Verdict != cis.Fail && c.Verdict != cis.Warn {
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.ID, c.Verdict, c.Demand)
		if why := cmp.Or(c.Reason, strings.Join(c.Findings, "\n\t\t  ")); why != "" {
			fmt.Fprintf(table, "\t\t  %s\n", report.Printable(why))
		}
	}
	fmt.Fprintf(table, "\n%s: %d pass, %d fail, %d warn, %d exceptions, %d for a person to judge.\n",
		r.Benchmark, r.Count(cis.Pass), r.Count(cis.Fail), r.Count(cis.Warn), r.Count(cis.Exception), r.Count(cis.Manual))
	return table.Flush()
}
