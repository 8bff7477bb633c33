package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func init() { register("", completionCommand) }

func completionCommand(a *app) *cobra.Command {
	var shell string
	cmd := &cobra.Command{
		Use:       "completion [bash|zsh|fish|powershell]",
		Short:     "Print a shell's completion script",
		Example:   "  source <(kk completion bash)",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				shell = args[0]
			}
			switch root := cmd.Root(); strings.ToLower(shell) {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			}
			return fmt.Errorf("no completion for %q; choose one of %s", shell, strings.Join(cmd.ValidArgs, ", "))
		},
	}
	cmd.Flags().StringVarP(&shell, "type", "t", "bash", "the `shell`, as KubeKey takes it")
	return cmd
}
