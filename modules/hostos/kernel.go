package hostos

import (
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// KernelModules are those that a node needs.
func KernelModules(s *cluster.State) []string {
	modules := []string{"overlay", "br_netfilter"}
	if s.ProxyMode == config.ProxyIPVS {
		modules = append(modules, "ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh", "nf_conntrack")
	}
	return modules
}

// HasModule defines the shell function has. It tests for the feature, since
// modprobe fails on one that is built in when the host has no /lib/modules.
const HasModule = `has() {
	case $1 in
	overlay) grep -qw overlay /proc/filesystems ;;
	br_netfilter) [ -e /proc/sys/net/bridge/bridge-nf-call-iptables ] ;;
	*) [ -d "/sys/module/$1" ] || grep -qs "/$1.ko" "/lib/modules/$(uname -r)/modules.builtin" ;;
	esac
}
`

func loadModules(modules []string) action.Command {
	return action.Command{
		Args:   modules,
		Unless: HasModule + `for module; do has "$module" || exit; done`,
		Script: HasModule + `for module; do has "$module" || modprobe "$module" || exit; done`,
	}
}

// Sysctls are the switches that must be on.
func Sysctls(s *cluster.State) []string {
	names := []string{"net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"}
	if len(s.Network.PodCIDRs) > 1 {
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

// bootFiles make the name, the modules and the sysctls come back after a reboot.
func bootFiles(s *cluster.State, h *runtime.Host) action.Copies {
	var files action.Copies
	add := func(dest, text string) {
		files = append(files, action.Copy{Source: action.Bytes([]byte(text)), Dest: dest, Mode: 0o644, Scope: kube.Scope})
	}
	add("/etc/hostname", h.Name+"\n")
	if s.Host(h).CloudInit {
		add("/etc/cloud/cloud.cfg.d/99-kubekeel.cfg", "preserve_hostname: true\nmanage_etc_hosts: false\n")
	}
	if h.Has(config.RoleKubernetes) {
		add("/etc/modules-load.d/kubekeel.conf", strings.Join(KernelModules(s), "\n")+"\n")
		// The name sorts after 99-sysctl.conf, where hardened hosts turn forwarding off.
		add("/etc/sysctl.d/99-zz-kubekeel.conf", strings.Join(Sysctls(s), " = 1\n")+" = 1\n")
	}
	return files
}
