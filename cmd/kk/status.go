package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("", statusCommand) }

func statusCommand(a *app) *cobra.Command {
	var file fileFlags
	cmd := &cobra.Command{
		Use:   "status -f FILE",
		Short: "Show the health of the nodes, etcd, certificates, DNS and the load balancer",
		Long:  "Show the health of the nodes, etcd, certificates, DNS and the load balancer.\nIt names the likeliest cause first, and exits 1 if it finds a problem.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var health status.Check
			rt, err := a.look(cmd.Context(), &file, pipelines.Status(&health))
			if err != nil {
				return err
			}
			r := health.Report(rt)
			if a.json {
				err = a.printJSON(r)
			} else {
				err = printStatus(a.stdout, r)
			}
			if err == nil && !r.Healthy {
				return failure{errors.New("the cluster is not healthy\n  kk support-bundle gathers the logs.")}
			}
			return err
		},
	}
	file.add(cmd)
	return cmd
}

func printStatus(w io.Writer, r status.Report) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	section := func(header string, rows [][]string) {
		if len(rows) == 0 {
			return
		}
		fmt.Fprintln(table, header)
		for _, row := range rows {
			for i, cell := range row {
				row[i] = cmp.Or(report.Printable(cell), "-")
			}
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		fmt.Fprintln(table)
	}
	section("NODE\tROLES\tSTATE\tKUBELET\tRUNTIME", rows(r.Nodes, func(n status.Node) []string {
		state := either(n.Ready, "Ready", either(n.Kubelet == "", "unknown", "NotReady")) + either(n.Cordoned, ",cordoned", "")
		return []string{n.Name, strings.Join(n.Roles, ","), state, n.Kubelet, n.Runtime}
	}))
	section("ETCD MEMBER\tSTATE\tVERSION\tSIZE", rows(r.Etcd, func(m status.Member) []string {
		state := either(m.Healthy, "healthy", "unhealthy") + either(m.Leader, ",leader", "")
		return []string{m.Name, state, m.Version, either(m.Bytes == 0, "", fmt.Sprintf("%.1f MB", float64(m.Bytes)/1e6))}
	}))
	var certificates [][]string
	for _, c := range r.Certificates {
		certificates = append(certificates, []string{c.Host, c.Path, daysLeft(c.DaysLeft, c.Expired)})
	}
	section("HOST\tFIRST CERTIFICATE TO END\tLEFT", certificates)
	section("WORKLOAD\tREADY\tIMAGE", rows(slices.Concat(r.DNS, r.LoadBalancer.Workloads), func(w status.Workload) []string {
		return []string{w.Name, fmt.Sprintf("%d/%d", w.Ready, w.Wanted), w.Image}
	}))
	b := r.LoadBalancer
	fmt.Fprintf(table, "Load balancer: %s; %d of %d Services have an address\n", b.Type, b.Services-len(b.Pending), b.Services)
	for _, text := range r.Warnings {
		fmt.Fprintln(table, "Warning:", report.Printable(text))
	}
	for _, text := range r.Problems {
		fmt.Fprintln(table, "Problem:", report.Printable(text))
	}
	if r.Healthy {
		fmt.Fprintf(table, "Cluster %s is healthy.\n", r.Cluster)
	}
	return table.Flush()
}

func rows[T any](items []T, row func(T) []string) [][]string {
	all := make([][]string, len(items))
	for i, item := range items {
		all[i] = row(item)
	}
	return all
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
