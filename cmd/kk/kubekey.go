package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// kubeKeyCommands are the commands that take KubeKey's common flags.
var kubeKeyCommands = []string{
	"create cluster", "create config", "create manifest", "add nodes", "delete cluster", "delete node", "upgrade",
	"certs check-expiration", "certs renew", "init os", "init registry", "artifact export", "artifact import", "artifact images push",
}

// idleFlag is a flag of KubeKey's that kk accepts and has no use for.
type idleFlag struct {
	name     string
	commands []string
	why      string
	// valued flags take a text; the others are switches.
	valued bool
	// versioned switches may be followed by a version, as an argument.
	versioned bool
	// refused flags ask for a result that the command would not give.
	refused bool
}

var idleFlags = []idleFlag{
	{name: "namespace", commands: kubeKeyCommands, valued: true, why: "kk keeps its state on the hosts, in no namespace"},
	{
		name: "with-kubesphere", commands: []string{"create cluster", "create config", "upgrade"}, versioned: true,
		why: "kk does not install KubeSphere; add its chart under spec.addons",
	},
	{name: "with-kubernetes", commands: []string{"delete cluster"}, valued: true, why: "kk removes whichever version the hosts have"},
	{name: "skip-etcd", commands: []string{"add nodes"}, why: "kk touches etcd only when the file has a new member"},
	{name: "skip-dependency-check", commands: []string{"upgrade"}, why: "an upgrade checks no packages"},
	{name: "kubeconfig", commands: []string{"create config"}, valued: true, refused: true, why: "kk reads a cluster over SSH; name a control plane with --from-cluster USER@HOST"},
}

// absentCommands maps KubeKey's commands that kk lacks to what serves instead.
var absentCommands = map[string]string{
	"alpha create":  "kk create cluster goes on where it stopped, and --only MODULE runs one part of it.",
	"alpha upgrade": "kk upgrade goes on where it stopped.",
	"alpha cri":     "kk runs containerd only, so there is nothing to migrate.",
	"cluster-info":  "kk support-bundle collects the cluster's logs and state.",
	"plugin":        "kk runs no plugins; put your own tasks in a Pipeline file for kk run.",
}

// acceptKubeKey makes the commands below root answer what KubeKey's users type.
func (a *app) acceptKubeKey(root *cobra.Command) {
	for _, f := range idleFlags {
		for _, path := range f.commands {
			if cmd, rest, err := root.Find(strings.Fields(path)); err == nil && len(rest) == 0 && cmd.Flags().Lookup(f.name) == nil {
				a.addIdleFlag(cmd, f)
			}
		}
	}
	for path, instead := range absentCommands {
		cmd := root
		for _, word := range strings.Fields(path) {
			cmd = subgroup(cmd, word)
			cmd.Hidden = true
		}
		cmd.DisableFlagParsing = true
		cmd.RunE = func(*cobra.Command, []string) error {
			return fmt.Errorf("kk has no use for KubeKey's %s\n  %s", path, instead)
		}
	}
}

func (a *app) addIdleFlag(cmd *cobra.Command, f idleFlag) {
	if f.valued {
		cmd.Flags().String(f.name, "", "")
	} else {
		cmd.Flags().Bool(f.name, false, "")
	}
	flag := cmd.Flags().Lookup(f.name)
	flag.Hidden = true
	checkArgs := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if flag.Value.String() != flag.DefValue {
			text := fmt.Sprintf("--%s: %s", f.name, f.why)
			if strict, _ := cmd.Flags().GetBool("strict"); strict || f.refused {
				return errors.New(text)
			}
			fmt.Fprintln(a.stderr, "warning:", text)
			if f.versioned && len(args) > 0 {
				args = args[1:]
			}
		}
		if checkArgs == nil {
			return nil
		}
		return checkArgs(cmd, args)
	}
}
