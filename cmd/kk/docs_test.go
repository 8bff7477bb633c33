package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubekeel/kubekeel/test/golden"
)

func TestCommandsPage(t *testing.T) {
	const path = "../../docs/commands.md"
	root := (&app{}).root()
	root.InitDefaultCompletionCmd()
	var b strings.Builder
	b.WriteString("### Flags of every command\n\n")
	listFlags(&b, root.PersistentFlags())
	describeCommands(&b, root)
	golden.Section(t, path, "commands", b.String())
}

func describeCommands(b *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		switch {
		case cmd.Hidden:
		case cmd.HasAvailableSubCommands() && cmd.Name() != "completion":
			describeCommands(b, cmd)
		default:
			fmt.Fprintf(b, "### %s\n\n    %s\n\n%s\n\n", cmd.CommandPath(), strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmp.Or(strings.TrimSpace(cmd.Long), cmd.Short+"."))
			listFlags(b, cmd.LocalNonPersistentFlags())
		}
	}
}

func listFlags(b *strings.Builder, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	b.WriteString("| Flag | Meaning |\n|---|---|\n")
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "[]", "0"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(b, "| `%s` | %s |\n", name, usage)
	})
	b.WriteString("\n")
}
