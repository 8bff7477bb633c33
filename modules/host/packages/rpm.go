package packages

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/internal/ospackage"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

type rpm struct{ ospackage.RPM }

func (rpm) extension() string              { return ".rpm" }
func (rpm) pick(_, rpms []string) []string { return rpms }

// unheld cannot go by file names, since iptables, for one, is in iptables-nft.
func (rpm) unheld(files []artifact.Item, names []string) []string {
	if len(files) == 0 {
		return names
	}
	return nil
}

// rpmFile is a package file and what it can stand for.
type rpmFile struct {
	path string
	// names are NAME, NAME-VERSION, NAME-VERSION-RELEASE and that with .ARCH.
	names, provides []string
}

const rpmQuery = `\f%{NAME} %{NAME}-%{VERSION} %{NAME}-%{VERSION}-%{RELEASE} %{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n[%{PROVIDENAME}\n][%{FILENAMES}\n]`

// rpmNeed matches "libx.so >= 2 is needed by app-1-1.x86_64". For an installed
// package that an upgrade would break, it gives that package's name too.
var rpmNeed = regexp.MustCompile(`(?m)^\s*\(*(\S+).* is needed by (?:\(installed\) (\S+)-[^-]+-[^-]+$)?`)

// fromFolder lets rpm say what is still needed, since a host has no tool to
// make a repository of a folder.
func (rpm) fromFolder(ctx context.Context, h *runtime.Host, _ string, paths, wanted []string) error {
	files, err := readRPMs(ctx, h, paths)
	if err != nil {
		return err
	}
	var chosen []string
	for _, name := range wanted {
		if provider(files, name) == "" {
			return fmt.Errorf("no package in the artifact provides %s\n  Add it and all that it depends on, and export again.", name)
		}
	}
	for {
		before := len(chosen)
		for _, name := range wanted {
			if path := provider(files, name); path != "" && !slices.Contains(chosen, path) {
				chosen = append(chosen, path)
			}
		}
		if len(chosen) == before {
			return ospackage.Run(ctx, h, "rpm --upgrade", `rpm --upgrade "$@"`, chosen...)
		}
		out, err := h.Conn().Run(ctx, remote.Command{Args: append([]string{"rpm", "--upgrade", "--test"}, chosen...)})
		if err != nil {
			return err
		}
		for _, need := range rpmNeed.FindAllStringSubmatch(string(out.Stderr), -1) {
			wanted = append(wanted, cmp.Or(need[2], need[1]))
		}
	}
}

func readRPMs(ctx context.Context, h *runtime.Host, paths []string) ([]rpmFile, error) {
	out, err := h.Run(ctx, remote.Command{Args: append([]string{"rpm", "--query", "--package", "--nosignature", "--queryformat", rpmQuery}, paths...)})
	if err != nil {
		return nil, err
	}
	answers := strings.Split(string(out.Stdout), "\f")[1:]
	if len(answers) != len(paths) || out.Truncated {
		return nil, fmt.Errorf("rpm described %d of the artifact's %d packages", len(answers), len(paths))
	}
	files := make([]rpmFile, len(paths))
	for i, answer := range answers {
		names, provides, _ := strings.Cut(answer, "\n")
		files[i] = rpmFile{paths[i], strings.Fields(names), strings.Split(provides, "\n")}
	}
	return files, nil
}

// provider prefers the package of that name to one that only provides it.
func provider(files []rpmFile, name string) (path string) {
	for _, f := range files {
		if slices.Contains(f.names, name) {
			return f.path
		}
		if path == "" && slices.Contains(f.provides, name) {
			path = f.path
		}
	}
	return path
}
