package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubekeel/kubekeel/test/golden"
)

// surface lists every way to call a command: its aliases, and its flags with their types.
func surface(cmd *cobra.Command) (lines []string) {
	lines = append(lines, cmd.CommandPath())
	for _, alias := range cmd.Aliases {
		lines = append(lines, cmd.CommandPath()+" as "+alias)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		line := fmt.Sprintf("%s --%s %s -%s", cmd.CommandPath(), f.Name, f.Value.Type(), f.Shorthand)
		lines = append(lines, strings.TrimSuffix(line, " -"))
	})
	for _, child := range cmd.Commands() {
		lines = append(lines, surface(child)...)
	}
	return lines
}

func TestReleasedCommandsAndFlagsStay(t *testing.T) {
	golden.Keeps(t, "released-commands.txt", surface((&app{}).root()))
}
