package packages

import (
	"context"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Requirement is something that a host must have. It is not looked for as a
// package, since the names of packages differ between distributions.
type Requirement struct {
	// Commands are alternatives.
	Commands []string
	// Modules, in place of Commands, are kernel modules that must all be at hand.
	Modules  []string
	deb, rpm string
}

// Package returns the package that meets the requirement on a host.
func (r Requirement) Package(host runtime.Facts) string {
	return managerOf(host).pick([]string{r.deb}, []string{r.rpm})[0]
}

// kubeadm stopped demanding these programs with these minors.
const (
	conntrackUntil = 32
	iptablesUntil  = 33
)

// Requirements lists what a host needs for this release and these settings, and no more.
func Requirements(want plan.Cluster, h *runtime.Host) []Requirement {
	var all []Requirement
	add := func(deb, rpm string, commands ...string) {
		all = append(all, Requirement{Commands: commands, deb: deb, rpm: rpm})
	}
	if len(want.System.NTPServers) > 0 && !want.System.SkipConfigureOS {
		add("chrony", "chrony", "chronyd", "/usr/lib/systemd/systemd-timesyncd", "/lib/systemd/systemd-timesyncd")
	}
	if !h.Has(config.RoleKubernetes) {
		return all
	}
	add("iproute2", "iproute", "ip")
	add("tar", "tar", "tar")
	add("kmod", "kmod", "modprobe")
	if name := hostos.ModulesPackage(h.Facts); name != "" {
		all = append(all, Requirement{Modules: hostos.KernelModules(want), rpm: name})
	}
	if want.Minor() < iptablesUntil {
		add("iptables", "iptables", "iptables")
	} else {
		add("iptables", "iptables", "iptables", "nft")
	}
	if want.Minor() < conntrackUntil {
		add("conntrack", "conntrack-tools", "conntrack")
	}
	return all
}

// Unmet returns the requirements that a host does not meet.
func Unmet(ctx context.Context, h *runtime.Host, required []Requirement) ([]Requirement, error) {
	if len(required) == 0 {
		return nil, nil
	}
	var commands, modules []string
	for _, r := range required {
		commands, modules = append(commands, r.Commands...), append(modules, r.Modules...)
	}
	out, err := h.Run(ctx, remote.Command{Script: hostos.HasModule + presentScript, Args: commands, Env: []string{"MODULES=" + strings.Join(modules, " ")}})
	present := strings.Fields(string(out.Stdout))
	has := func(name string) bool { return slices.Contains(present, name) }
	lacks := func(name string) bool { return !has(name) }
	return slices.DeleteFunc(slices.Clone(required), func(r Requirement) bool {
		if r.Modules != nil {
			return !slices.ContainsFunc(r.Modules, lacks)
		}
		return slices.ContainsFunc(r.Commands, has)
	}), err
}

var presentScript = sh.Read(scripts, "present")
