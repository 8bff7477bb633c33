// Package ospackage asks a host's package manager, and has it install and remove.
package ospackage

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/hostproxy"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

//go:embed sh
var scripts embed.FS

// Manager is a family of distributions' way with packages.
type Manager interface {
	// Missing returns those of the names that no installed package has or provides.
	Missing(ctx context.Context, h *runtime.Host, names []string) ([]string, error)
	// Installed returns those that an installed package has as its own.
	Installed(ctx context.Context, h *runtime.Host, names []string) ([]string, error)
	// Install uses the host's repositories.
	Install(ctx context.Context, h *runtime.Host, names []string) error
	Remove(ctx context.Context, h *runtime.Host, names []string) error
}

// Of returns a host's Manager.
func Of(host runtime.Facts) Manager {
	if ids := append(slices.Clone(host.OSLike), host.OS); slices.Contains(ids, "debian") || slices.Contains(ids, "ubuntu") {
		return Apt{}
	}
	return RPM{}
}

// apt takes a name that ends in - for one to remove.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9+._:=~*()-]*[A-Za-z0-9+*)])?$`)

// IsName reports whether a package manager would take text for one package, and not for an option.
func IsName(text string) bool { return namePattern.MatchString(text) }

// Apt is the Manager of Debian and its relatives.
type Apt struct{}

// Missing implements [Manager].
func (a Apt) Missing(ctx context.Context, h *runtime.Host, names []string) ([]string, error) {
	has, err := a.list(ctx, h, ",${Provides}")
	return slices.DeleteFunc(slices.Clone(names), has), err
}

// Installed implements [Manager].
func (a Apt) Installed(ctx context.Context, h *runtime.Host, names []string) ([]string, error) {
	has, err := a.list(ctx, h, "")
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !has(name) }), err
}

func (Apt) list(ctx context.Context, h *runtime.Host, moreFields string) (has func(pattern string) bool, err error) {
	out, err := h.Run(ctx, remote.Command{Args: []string{
		"dpkg-query", "--show", "--showformat", `${db:Status-Status}\t${Package}=${Version},${Package}:${Architecture},${Package}` + moreFields + `\n`,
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
	return func(pattern string) bool {
		return slices.ContainsFunc(installed, func(name string) bool {
			matched, _ := path.Match(pattern, name) // a version may end in *
			return matched
		})
	}, err
}

// AptInstall is the script that installs its arguments, for [Run].
var AptInstall = sh.Read(scripts, "apt-install")

var (
	aptRemove               = sh.Read(scripts, "apt-remove")
	rpmAbsent, rpmInstalled = sh.Read(scripts, "rpm-absent"), sh.Read(scripts, "rpm-installed")
	rpmInstall, rpmRemove   = sh.Read(scripts, "rpm-install"), sh.Read(scripts, "rpm-remove")
)

// Install implements [Manager].
func (Apt) Install(ctx context.Context, h *runtime.Host, names []string) error {
	// One dead source need not stop an install that another can serve.
	return Run(ctx, h, "apt-get install "+strings.Join(names, " "), "apt-get -qq update\n"+AptInstall, names...)
}

// Remove implements [Manager].
func (Apt) Remove(ctx context.Context, h *runtime.Host, names []string) error {
	return Run(ctx, h, "apt-get remove "+strings.Join(names, " "), aptRemove, names...)
}

// RPM is the Manager of hosts with dnf, yum or zypper.
type RPM struct{}

// Missing implements [Manager].
func (RPM) Missing(ctx context.Context, h *runtime.Host, names []string) ([]string, error) {
	out, err := h.Run(ctx, remote.Command{Script: rpmAbsent, Args: names})
	return strings.Fields(string(out.Stdout)), err
}

// Installed implements [Manager].
func (RPM) Installed(ctx context.Context, h *runtime.Host, names []string) ([]string, error) {
	out, err := h.Run(ctx, remote.Command{Script: rpmInstalled, Args: names})
	return strings.Fields(string(out.Stdout)), err
}

// Install implements [Manager].
func (RPM) Install(ctx context.Context, h *runtime.Host, names []string) error {
	return Run(ctx, h, "install "+strings.Join(names, " "), rpmInstall, names...)
}

// Remove implements [Manager].
func (RPM) Remove(ctx context.Context, h *runtime.Host, names []string) error {
	return Run(ctx, h, "remove "+strings.Join(names, " "), rpmRemove, names...)
}

// lockTimeout is how long another package manager may stay in the way.
const lockTimeout = 5 * time.Minute

// Run runs a script with the host's proxy, and names it in an error by what it does.
func Run(ctx context.Context, h *runtime.Host, what, script string, args ...string) error {
	_, err := h.Run(hostproxy.Show(ctx), remote.Command{Script: script, Args: args, Env: []string{fmt.Sprintf("LOCK_SECONDS=%.0f", deadline.Of(ctx, lockTimeout).Seconds())}})
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
		exit.Command = what
	}
	return err
}
