package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/steps"
)

func init() { register("", execCommand) }

const execModule = "exec"

func execCommand(a *app) *cobra.Command {
	var file fileFlags
	var selection string
	var command action.Command
	var timeout time.Duration
	var sudo bool
	file.HostsOnly = true
	cmd := &cobra.Command{
		Use:   "exec -f FILE [--hosts SELECTOR] -- COMMAND...",
		Short: "Run one command on many hosts, and group equal output",
		Long: `Run one command on many hosts, as root, and group the hosts whose output is equal.

One word is a script for sh. Several are a program and its arguments, which
reach it unchanged.`,
		Example: `  kk exec -f hosts.yaml -- uname -r
  kk exec -f hosts.yaml --hosts worker,node1 -- 'df -h / | tail -1'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" {
				return errors.New("no command to run\n  Give it after --, as in: kk exec -f hosts.yaml -- uname -r")
			}
			if timeout <= 0 {
				return errors.New("--timeout must be more than zero, such as 2h")
			}
			if command.Args, command.AsUser = args, !sudo; len(args) == 1 {
				command.Script, command.Args = args[0], nil
			}
			c, err := file.load()
			if err != nil {
				return err
			}
			hosts, err := pipelinefile.ParseHosts(selection, c, steps.Selectors(kube.NewAPI("")))
			if err != nil {
				return fmt.Errorf("--hosts: %w", err)
			}
			s, err := a.open(c, file.local, a.newExecView(c))
			if err != nil {
				return err
			}
			defer s.close()
			p := pipeline.Pipeline{Name: execModule, ReadOnly: command.ReadOnly, Modules: []pipeline.Module{{
				Name:  execModule,
				Tasks: []task.Task{task.RemoteTask{Name: "command", Hosts: hosts.Select, Action: command, Timeout: timeout}},
			}}}
			hosts.Dial(&p)
			return s.run(cmd.Context(), p)
		},
	}
	file.add(cmd)
	f := cmd.Flags()
	f.StringVar(&selection, "hosts", "all", "roles, hosts or first-master, with commas between them")
	f.DurationVar(&timeout, "timeout", 10*time.Minute, "end the command after this long")
	f.BoolVar(&command.ReadOnly, "read-only", false, "promise that the command changes nothing: it takes no lock, and runs in a dry run")
	f.BoolVar(&sudo, "sudo", true, "run as root; --sudo=false runs as the login user")
	return cmd
}
