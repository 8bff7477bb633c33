package main

import (
	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("", deployCommand) }

func deployCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Deploy to %s?"}
	cmd := &cobra.Command{
		Use:   "deploy [dns|metallb|ADDON]... -f FILE [-a ARTIFACT]",
		Short: "Deploy cluster DNS, MetalLB or add-ons, on any kubeadm cluster",
		Long: "Deploy cluster DNS, MetalLB or add-ons as the file says; with no name, all of them.\n" +
			"It also works on a kubeadm cluster that kk did not build, and goes on without hosts that do not answer.",
		ValidArgs: []string{"dns", "metallb"},
		Args:      cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			return op.run(cmd.Context(), a, pipelines.Deploy(names))
		},
	}
	op.add(cmd)
	cmd.Flags().StringVar(&op.kubeconfig, "kubeconfig", kube.AdminConf, "the kubeconfig's `path` on the control-plane hosts")
	cmd.Flags().BoolVar(&op.options.Force, "force", false, "replace a Corefile that somebody edited in the cluster")
	cmd.Flags().BoolVar(&op.options.ReconfigureKubelets, "reconfigure-kubelets", false, "on a cluster that kk did not build, set the kubelets' clusterDNS and restart them")
	return cmd
}
