package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

func init() { register("", precheckCommand) }

func precheckCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}}
	cmd := &cobra.Command{
		Use:   "precheck -f FILE [-a ARTIFACT]",
		Short: "Check the hosts, and change nothing",
		Long:  "Check the hosts as create cluster does, and show every finding with its remedy in one table.\nIt exits 4 if create cluster would refuse them.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// One host that is down must not hide what is wrong with the others.
			a.ignoreErr = true
			err := op.run(cmd.Context(), a, pipelines.Precheck)
			// That is where create cluster would stop, so it decides the exit code.
			if down, ok := errors.AsType[*remote.ConnectError](err); ok {
				return runError{error: down}
			}
			return err
		},
	}
	op.add(cmd)
	op.file.addVersion(cmd)
	cmd.Flags().BoolVar(&op.options.WithPackages, "with-packages", false, "check as for create cluster --with-packages")
	addPreflightFlags(cmd, &op.options)
	return cmd
}

func addPreflightFlags(cmd *cobra.Command, o *plan.Options) {
	cmd.Flags().Var((*checkNames)(&o.IgnoreChecks), "ignore-preflight", "make the errors of this `check` warnings: "+strings.Join(preflight.Names(), ", "))
}

// checkNames is a flag that takes names of preflight's checks.
type checkNames []string

func (c *checkNames) String() string { return strings.Join(*c, ",") }
func (*checkNames) Type() string     { return "strings" }

func (c *checkNames) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(preflight.Names(), name) {
			return fmt.Errorf("there is no check %q; the checks are %s", name, strings.Join(preflight.Names(), ", "))
		}
		*c = append(*c, name)
	}
	return nil
}
