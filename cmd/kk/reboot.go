package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/reboot"
)

func init() { register("", rebootCommand) }

func rebootCommand(a *app) *cobra.Command {
	op := clusterCommand{question: "Go on, in %s?"}
	var o reboot.Options
	cmd := &cobra.Command{
		Use:   "reboot -f FILE [--hosts SELECTOR] [--run PIPELINE]",
		Short: "Drain, reboot and check the hosts, in turn",
		Long: "Drain, reboot and check the hosts: control planes and etcd one at a time, then the workers in batches.\n" +
			"It stops at a host that does not come back. Run again within a day, it leaves out those that are done.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if op.file.local {
				return errors.New("with --local, the reboot would end kk itself\n  Run it from another machine, with -f FILE.")
			}
			return op.run(cmd.Context(), a, pipelines.Reboot(o))
		},
	}
	op.add(cmd)
	addDrainFlags(cmd, &o.Drain)
	flags := cmd.Flags()
	flags.StringVar(&o.Hosts, "hosts", "all", "roles or hosts, with commas between them")
	flags.IntVar(&o.Batch, "batch", 1, "how many workers are out at once")
	flags.BoolVar(&o.IfNeeded, "if-needed", false, "reboot only where the distribution asks for it")
	flags.StringVar(&o.Pipeline, "run", "", "run this Pipeline `file` on each drained host first")
	flags.DurationVar(&o.BootTime, "boot-timeout", 15*time.Minute, "how long a host may be away")
	return cmd
}
