package packages

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

type apt struct{}

func (apt) extension() string              { return ".deb" }
func (apt) pick(debs, _ []string) []string { return debs }

func (apt) absent(ctx context.Context, h *runtime.Host, names []string) ([]string, error) {
	out, err := h.Run(ctx, remote.Command{Args: []string{
		"dpkg-query", "--show", "--showformat", `${db:Status-Status}\t${Package}=${Version},${Package}:${Architecture},${Package},${Provides}\n`,
	}})
	var installed []string
	for line := range strings.Lines(string(out.Stdout)) {
		if list, found := strings.CutPrefix(line, "installed\t"); found {
			for provided := range strings.SplitSeq(list, ",") {
				name, _, _ := strings.Cut(strings.TrimSpace(provided), " ")
				installed = append(installed, name)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(pattern string) bool {
		return slices.ContainsFunc(installed, func(name string) bool {
			matched, _ := path.Match(pattern, name) // a version may end in *
			return matched
		})
	}), err
}

func (apt) unheld(files []artifact.Item, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(wanted string) bool {
		name := wanted[:strings.IndexAny(wanted+"=", "=:")]
		return slices.ContainsFunc(files, func(file artifact.Item) bool {
			matched, _ := path.Match(name+"_*", path.Base(file.Name))
			return matched
		})
	})
}

var aptInstall = sh.Read(scripts, "apt-install")

func (apt) fromRepositories(ctx context.Context, h *runtime.Host, names []string) error {
	// One dead source need not stop an install that another can serve.
	return run(ctx, h, "apt-get install "+strings.Join(names, " "), "apt-get -qq update\n"+aptInstall, names...)
}

var aptFolder = sh.Read(scripts, "apt-folder") + aptInstall

func (apt) fromFolder(ctx context.Context, h *runtime.Host, folder string, _, names []string) error {
	return run(ctx, h, "apt-get install "+strings.Join(names, " "), aptFolder, append([]string{folder}, names...)...)
}
