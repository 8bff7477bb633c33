package main

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() {
	register("certs", checkExpirationCommand)
	register("certs", renewCommand)
	register("certs", rotateCACommand)
}

func checkExpirationCommand(a *app) *cobra.Command {
	var file fileFlags
	cmd := &cobra.Command{
		Use:   "check-expiration -f FILE",
		Short: "List when each certificate ends, etcd's and the kubelets' included",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var inventory certs.Inventory
			rt, err := a.look(cmd.Context(), &file, pipelines.CheckCerts(&inventory))
			if rt == nil {
				return err
			}
			list := inventory.List(rt.Hosts())
			switch {
			case len(list) > 0:
				return errors.Join(err, a.printCertificates(list))
			case err != nil:
				return err
			}
			return failure{errors.New("no host has a certificate of Kubernetes or etcd\n  Build the cluster with kk create cluster.")}
		},
	}
	file.add(cmd)
	return cmd
}

func (a *app) printCertificates(list []certs.Certificate) error {
	if a.json {
		return a.printJSON(struct {
			Certificates []certs.Certificate `json:"certificates"`
		}{list})
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tCERTIFICATE\tEXPIRES\tLEFT\tISSUER")
	for _, c := range list {
		issuer := c.Issuer
		if c.CA {
			issuer = "(a CA)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", c.Host, report.Printable(c.Path), c.Expires.Format("2006-01-02 15:04 MST"), daysLeft(c.DaysLeft, c.Expired), report.Printable(issuer))
	}
	return table.Flush()
}

func renewCommand(a *app) *cobra.Command {
	op := clusterCommand{question: "Renew the certificates of %s, and restart each control plane in turn?"}
	cmd := &cobra.Command{
		Use:   "renew -f FILE",
		Short: "Renew the certificates, also after they have expired",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return op.run(cmd.Context(), a, pipelines.RenewCerts)
		},
	}
	op.add(cmd)
	return cmd
}

func rotateCACommand(a *app) *cobra.Command {
	op := clusterCommand{question: "Replace the CAs of %s? Every kubeconfig of today will cease to work."}
	cmd := &cobra.Command{
		Use:   "rotate-ca -f FILE",
		Short: "Replace the CAs of Kubernetes, the front proxy and etcd",
		Long: "Replace the CAs of Kubernetes, the front proxy and etcd. It begins with a backup in the work directory,\n" +
			"and goes over the hosts three times, one at a time: to trust both, to reissue, and to drop the old.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return op.run(cmd.Context(), a, pipelines.RotateCA) },
	}
	op.add(cmd)
	return cmd
}
