package hostos

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// KernelModules are those that a node needs.
func KernelModules(want plan.Cluster) []string {
	modules := []string{"overlay", "br_netfilter", "nf_conntrack"}
	if want.ProxyMode == config.ProxyIPVS {
		modules = append(modules, "ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh")
	}
	return modules
}

// ModulesPackage names the package, apart from the kernel's own, that holds those
// modules, or is empty. RHEL 10 has moved br_netfilter and xtables into it.
func ModulesPackage(f runtime.Facts) string {
	if FamilyOf(f) != RHEL || !elRelease.MatchString(f.Kernel) {
		return ""
	}
	return "kernel-modules-extra-" + f.Kernel
}

// elRelease matches a kernel of Enterprise Linux 10 or later.
var elRelease = regexp.MustCompile(`\.el[1-9]\d[._]`)

// HasModule defines the shell function has. It tests for the feature, since
// modprobe fails on one that is built in when the host has no /lib/modules.
var HasModule = sh.Read(scripts, "has-module")

func loadModules(modules []string) action.Command {
	return action.Command{
		Args:   modules,
		Unless: HasModule + `for module; do has "$module" || exit; done`,
		Script: HasModule + `for module; do has "$module" || modprobe "$module" || exit; done`,
	}
}

// Sysctls are the switches that must be on.
func Sysctls(spec cluster.Spec) []string {
	names := []string{"net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"}
	if len(spec.Network.PodCIDRs) > 1 {
		names = append(names, "net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables")
	}
	return names
}

func setSysctls(names []string) action.Command {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = "/proc/sys/" + strings.ReplaceAll(name, ".", "/")
	}
	return action.Command{
		Args:   paths,
		Unless: `for file; do grep -qx 1 "$file" || exit; done`,
		Script: `for file; do echo 1 >"$file" || exit; done`,
	}
}

// sysctlFile sorts after 99-sysctl.conf, where hardened hosts turn forwarding off.
const sysctlFile = "/etc/sysctl.d/99-zz-kubekeel.conf"

// editSysctls changes the lines of the files that sysctl --system reads after kk's. It reads /etc/sysctl.conf last of all.
func editSysctls(change func(line string) string) action.Action {
	return editEach([]string{"/etc/sysctl.conf", "/etc/sysctl.d/99-z*.conf", "/etc/sysctl.d/99[0-9]*.conf", "/etc/sysctl.d/[A-Za-z]*.conf"}, func(path, text string) (string, error) {
		if path != "/etc/sysctl.conf" && path <= sysctlFile {
			return text, nil
		}
		return mapLines(text, change), nil
	})
}

// disableContrary returns what comments out a line that turns one of the switches off.
func disableContrary(names []string) func(line string) string {
	// This is another name of ip_forward.
	names = append(names, "net.ipv4.conf.all.forwarding")
	return func(line string) string {
		name, value, _ := strings.Cut(line, "=")
		name = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(name), "-"), "/", ".")
		if slices.Contains(names, name) && strings.TrimSpace(value) != "1" {
			return disabled + line
		}
		return line
	}
}

// limits are sysctls that a node outgrows at the kernel's defaults: containerd takes
// an inotify instance for each container. No default for watches is above kk's.
var limits = []string{"fs.inotify.max_user_instances=8192", "fs.inotify.max_user_watches=1048576"}

var limitsScript = sh.Read(scripts, "limits")

// raiseLimits leaves a higher value alone, and a container's, which is its machine's.
func raiseLimits(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	out, err := h.Run(ctx, remote.Command{Script: limitsScript, Args: append([]string{"show"}, limits...)})
	if err != nil || len(out.Stdout) == 0 {
		return action.Plan{}, err
	}
	return action.Change(string(out.Stdout), func(ctx context.Context) error {
		_, err := h.Run(ctx, remote.Command{Script: limitsScript, Args: append([]string{"raise"}, limits...)})
		return err
	}), nil
}

// kernelDefaults are what a kubelet under protectKernelDefaults demands, and else sets itself.
var kernelDefaults = []string{
	"vm.overcommit_memory=1", "vm.panic_on_oom=0", "kernel.panic=10", "kernel.panic_on_oops=1", "kernel.keys.root_maxkeys=1000000", "kernel.keys.root_maxbytes=25000000",
}

var setKernelDefaults = action.Command{Args: kernelDefaults, Unless: settingsScript + `are_set "$@"`, Script: settingsScript + `set_all "$@"`}

var settingsScript = sh.Read(scripts, "settings")

// bootFiles make the name, the modules and the sysctls come back after a reboot.
func bootFiles(want plan.Cluster, h *runtime.Host) action.Copies {
	var files action.Copies
	add := func(dest, text string) {
		files = append(files, action.Copy{Source: action.Bytes([]byte(text)), Dest: dest, Mode: 0o644, Scope: kube.Scope})
	}
	add("/etc/hostname", h.Name+"\n")
	if want.Found.Host(h.Name).CloudInit {
		add("/etc/cloud/cloud.cfg.d/99-kubekeel.cfg", "preserve_hostname: true\nmanage_etc_hosts: false\n")
	}
	if h.Has(config.RoleKubernetes) {
		add("/etc/modules-load.d/kubekeel.conf", strings.Join(KernelModules(want), "\n")+"\n")
		settings := strings.Join(Sysctls(want.Spec), " = 1\n") + " = 1\n"
		if want.IsCIS() {
			settings += strings.Join(kernelDefaults, "\n") + "\n"
		}
		add(sysctlFile, settings)
		// This name sorts early, so that the host's own files have the last word.
		add("/etc/sysctl.d/20-kubekeel-limits.conf", strings.Join(limits, "\n")+"\n")
	}
	return files
}
