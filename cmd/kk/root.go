package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// app is one invocation: its streams and the flags that all commands share.
type app struct {
	stdin          *os.File
	stdout, stderr io.Writer

	yes, dryRun, exitCode bool
	json, debug, quiet    bool
	ignoreErr             bool
	parallel              int
	only, skip            []string
	workDir               string
	timeoutScale          deadline.Scale

	// concluded says that a summary or a document has been printed as JSON.
	concluded bool
	// secrets are those of the session, once there is one.
	secrets *secret.Mask
	// restoreTerminal, if set, undoes what an abandoned prompt did.
	restoreTerminal func()
}

// commands holds every command under the words that lead to it, such as
// "artifact images". Each command's file adds its own.
var commands []registration

type registration struct {
	parent string
	build  func(*app) *cobra.Command
}

func register(parent string, build func(*app) *cobra.Command) {
	commands = append(commands, registration{parent, build})
}

var groups = map[string]string{
	"add":      "Add nodes to a cluster",
	"artifact": "Make and read offline bundles",
	"certs":    "Check and renew certificates",
	"create":   "Create a cluster or a starting file",
	"delete":   "Delete a cluster or nodes",
	"etcd":     "Back up and restore etcd",
	"hosts":    "Manage stored host keys",
	"images":   "Work with a bundle's images",
	"secrets":  "Manage the encryption of Secrets",
	"init":     "Prepare hosts or a registry",
}

func (a *app) root() *cobra.Command {
	root := group("kk", "KubeKeel builds Kubernetes clusters, and runs your own tasks, over SSH")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\n  See %s --help.", err, cmd.CommandPath())
	})

	f := root.PersistentFlags()
	f.BoolVarP(&a.yes, "yes", "y", false, "do not ask before changing hosts")
	f.BoolVar(&a.dryRun, "dry-run", false, "show what would change, and change nothing")
	f.BoolVar(&a.exitCode, "exit-code", false, "with --dry-run, exit 5 if anything would change")
	f.BoolVar(&a.json, "json", false, "print only JSON on stdout")
	f.BoolVar(&a.debug, "debug", false, "show every task, diff and output")
	f.BoolVarP(&a.quiet, "quiet", "q", false, "show only changes, warnings, errors and the summary")
	f.BoolVar(&a.ignoreErr, "ignore-err", false, "go on without the hosts that do not answer, and in run and exec those that fail; the exit code still shows it")
	f.IntVar(&a.parallel, "parallel", 64, "most hosts to work on at once")
	f.StringSliceVar(&a.only, "only", nil, "run only this `module` or module/task")
	f.StringSliceVar(&a.skip, "skip", nil, "leave out this `module` or module/task")
	f.StringVar(&a.workDir, "workdir", "./kubekeel", "`folder` for host keys, logs, downloads and the kubeconfig")
	a.timeoutScale = 1
	f.Var(&a.timeoutScale, "timeout-scale", "multiply every deadline, for slow machines; also "+scaleVariable)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if a.quiet && a.debug {
			return errors.New("--quiet and --debug exclude each other; give one")
		}
		return a.scaleDeadlines(cmd)
	}

	for _, r := range commands {
		parent := root
		for _, word := range strings.Fields(r.parent) {
			parent = subgroup(parent, word)
		}
		parent.AddCommand(r.build(a))
	}
	a.acceptKubeKey(root)
	return root
}

const scaleVariable = "KK_TIMEOUT_SCALE"

func (a *app) scaleDeadlines(cmd *cobra.Command) error {
	if text := os.Getenv(scaleVariable); text != "" && !cmd.Flags().Changed("timeout-scale") {
		if err := a.timeoutScale.Set(text); err != nil {
			return fmt.Errorf("%s is %q; %w", scaleVariable, text, err)
		}
	}
	cmd.SetContext(deadline.WithScale(cmd.Context(), a.timeoutScale))
	return nil
}

func subgroup(parent *cobra.Command, name string) *cobra.Command {
	for _, child := range parent.Commands() {
		if child.Name() == name {
			return child
		}
	}
	child := group(name, groups[name])
	if name == "images" {
		child.Aliases = []string{"image", "i"}
	}
	parent.AddCommand(child)
	return child
}

// group returns a command that only holds others. Cobra's own would answer a
// mistyped subcommand with help and exit 0.
func group(name, short string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			hint := "See " + cmd.CommandPath() + " --help."
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				hint = fmt.Sprintf("Did you mean %s %s?", cmd.CommandPath(), near[0])
			}
			return fmt.Errorf("%s has no command %q\n  %s", cmd.CommandPath(), args[0], hint)
		},
	}
}

func (a *app) main(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if a.restoreTerminal != nil {
		a.restoreTerminal()
	}
	if _, shown := errors.AsType[runError](err); err != nil && !shown && !errors.Is(err, errWouldChange) {
		fmt.Fprintln(a.stderr, report.Printable(err.Error()))
	}
	code := exitCode(err)
	if err != nil && ctx.Err() != nil {
		code = exitInterrupted
	}
	if err != nil && !a.concluded && (a.json || asksForJSON(args)) {
		a.printError(code, err)
	}
	return code
}
