package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/steps"
)

func init() { register("", runCommand) }

func runCommand(a *app) *cobra.Command {
	var file fileFlags
	var kubeconfig string
	var set, vars []string
	var hosts string
	var check bool
	file.HostsOnly = true
	cmd := &cobra.Command{
		Use:   "run -f FILE PIPELINE",
		Short: "Run the tasks of a Pipeline file",
		Example: `  kk run -f hosts.yaml web.yaml --dry-run
  kk run -f hosts.yaml web.yaml --set port=9090 --only web/configure
  kk run -f hosts.yaml web.yaml --vars sites/oslo.yaml --hosts worker`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("kk run takes one Pipeline file\n  Run it as: kk run -f hosts.yaml pipeline.yaml")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := file.load()
			if err != nil {
				return err
			}
			api := kube.NewAPI(kubeconfig)
			f, err := pipelinefile.Load(args[0], c, pipelinefile.Options{
				Set: set, Vars: vars, Hosts: hosts, Strict: file.Strict, Kinds: steps.Kinds(api), Selectors: steps.Selectors(api),
			})
			if err != nil {
				return err
			}
			c.Warnings = append(c.Warnings, f.Warnings...)
			s, err := a.open(c, file.local, a.newView())
			if err != nil {
				return err
			}
			defer s.close()
			p := f.Pipeline(s.runtime, s.options())
			if check {
				return p.Check(s.options())
			}
			return s.run(cmd.Context(), p)
		},
	}
	file.add(cmd)
	cmd.Flags().StringArrayVar(&set, "set", nil, "override a variable, as `name=value`; may be repeated")
	cmd.Flags().StringArrayVar(&vars, "vars", nil, "read variables from a YAML `file`; may be repeated, and the later wins")
	cmd.Flags().StringVar(&hosts, "hosts", "", "run only on these roles or hosts, with commas between them")
	cmd.Flags().BoolVar(&check, "check", false, "only check the two files; connect to nothing")
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", kube.AdminConf, "the `path` on the master that kubectl and helm use")
	return cmd
}
