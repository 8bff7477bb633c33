// Package hostos makes a host fit to be a node, in ways that survive a reboot,
// and takes that back.
package hostos

import (
	"context"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/selinux"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Claim marks each host as kk's before anything else changes it.
func Claim(now *progress.Hosts) pipeline.Module {
	return pipeline.Module{
		Name:  "claim",
		Tasks: []task.Task{task.RemoteTask{Name: "record", Desc: "Record the cluster on its hosts", Action: now.Claim()}},
	}
}

// Module prepares the operating system.
func Module(want plan.Cluster, now *progress.Hosts) pipeline.Module {
	allowed := task.If(!want.System.SkipConfigureOS)
	// An inherited host has the earlier tool's files, and gets only what it cannot run without.
	wanted := task.All(allowed, func(_ context.Context, h *runtime.Host) (bool, error) { return want.HasOwnLayout(h), nil })
	meetsOthers := wanted
	if !want.SameNodes() {
		meetsOthers = allowed
	}
	noSwap := task.All(wanted, task.If(RefusesSwap(want.Spec)))
	confined := cluster.Nodes.Where(func(*runtime.Host) bool { return want.KeepsSELinux() })
	isMaster := func(h *runtime.Host) bool { return h.Has(config.RoleControlPlane) }
	var seen traitCache
	return pipeline.Module{
		Name: "os",
		Tasks: []task.Task{
			// First, since sudo is slow and noisy on a host whose name does not resolve.
			task.RemoteTask{Name: "hosts", Desc: "List the nodes in /etc/hosts", Prepare: allowed, Action: EtcHosts(want, now)},
			task.RemoteTask{Name: "cloud-init", Desc: "List the nodes in cloud-init's templates", Prepare: wanted, Action: AtBoot(want, now)},
			task.RemoteTask{Name: "files", Desc: "Write the name, modules and sysctls", Prepare: wanted, Action: action.For(func(h *runtime.Host) action.Copies {
				return bootFiles(want, h)
			})},
			task.RemoteTask{Name: "hostname", Desc: "Name the hosts", Prepare: wanted, Action: action.Func(rename)},
			task.RemoteTask{Name: "fstab", Desc: "Keep swap off at boot", Hosts: cluster.Nodes, Prepare: noSwap, Action: fstab(disableSwapLine)},
			task.RemoteTask{Name: "swap", Desc: "Turn swap off", Hosts: cluster.Nodes, Prepare: noSwap, Action: swap("off")},
			task.RemoteTask{Name: "modules", Desc: "Load kernel modules", Hosts: cluster.Nodes, Prepare: wanted, Action: action.For(func(*runtime.Host) action.Command {
				return loadModules(KernelModules(want))
			})},
			task.RemoteTask{Name: "sysctls", Desc: "Set sysctls", Hosts: cluster.Nodes, Prepare: allowed, Action: setSysctls(Sysctls(want.Spec))},
			task.RemoteTask{Name: "kernel-defaults", Desc: "Set what the kubelet may not", Hosts: cluster.Nodes, Prepare: task.All(allowed, task.If(want.IsCIS())), Action: setKernelDefaults},
			task.RemoteTask{Name: "sysctl-files", Desc: "Keep other files from turning them off", Hosts: cluster.Nodes, Prepare: wanted, Action: editSysctls(disableContrary(Sysctls(want.Spec)))},
			task.RemoteTask{Name: "limits", Desc: "Raise the kernel's limits", Hosts: cluster.Nodes, Prepare: wanted, Action: action.Func(raiseLimits)},
			task.RemoteTask{
				Name: "networkmanager", Desc: "Keep NetworkManager off the cluster's links", Hosts: cluster.Nodes,
				Prepare: task.All(wanted, seen.has(func(t Traits) bool { return t.networkManager })), Action: action.Func(leaveLinksAlone),
			},
			task.RemoteTask{
				Name: "selinux", Desc: "Make SELinux permissive", Hosts: cluster.Nodes,
				Prepare: task.All(wanted, task.If(!want.KeepsSELinux()), seen.has(func(t Traits) bool { return t.Enforcing })), Action: action.Func(relaxSELinux),
			},
			task.RemoteTask{Name: "selinux-labels", Desc: "Label the cluster's folders", Hosts: confined, Action: selinux.Folders(want.Spec)},
			task.RemoteTask{Name: "selinux-patches", Desc: "Let the control plane read its files", Hosts: confined.Where(isMaster), Action: selinux.Patches()},
			task.RemoteTask{
				Name: "firewall", Desc: "Let the cluster through the firewall",
				Prepare: task.All(meetsOthers, seen.has(func(t Traits) bool { return t.Firewall != "" })),
				Action:  action.For(func(h *runtime.Host) opening { return openingFor(want, h.Host, seen.Get(h).Firewall) }),
			},
			task.RemoteTask{
				Name: "timezone", Desc: "Set the time zone",
				Prepare: task.All(wanted, seen.has(func(t Traits) bool { return want.System.Timezone != "" || t.zoneSet })), Action: timezone(want.System.Timezone),
			},
			task.RemoteTask{
				Name: "ntp", Desc: "Set the time servers",
				Prepare: task.All(wanted, seen.has(func(t Traits) bool { return len(want.System.NTPServers) > 0 || t.timeSet })),
				Action:  action.For(func(h *runtime.Host) clock { return clockFor(&want.Cluster, h.Host, seen.Get(h).Traits) }),
			},
		},
	}
}

// Peers keeps up what each host knows of the others, and prepares nothing else.
func Peers(want plan.Cluster, now *progress.Hosts) pipeline.Module {
	return only("peers", Module(want, now), "hosts", "cloud-init", "firewall")
}

// Essentials is the part of [Module] without which the cluster's programs cannot start, or find each other.
func Essentials(want plan.Cluster, now *progress.Hosts) pipeline.Module {
	return only("os", Module(want, now), "hosts", "swap", "modules", "sysctls", "kernel-defaults", "selinux-labels", "selinux-patches")
}

func only(name string, m pipeline.Module, tasks ...string) pipeline.Module {
	return pipeline.Module{Name: name, Tasks: slices.DeleteFunc(m.Tasks, func(t task.Task) bool { return !slices.Contains(tasks, t.ID()) })}
}

// Undo returns the tasks that take back what Module did, apart from the files in
// the host's record. Modules and sysctls stay as they are until the next boot,
// since other software may have come to rely on them.
func Undo(hosts task.Selector) []task.Task {
	var seen traitCache
	return []task.Task{
		task.RemoteTask{
			Name: "ntp", Desc: "Give the time servers back", Hosts: hosts, Prepare: seen.has(func(t Traits) bool { return t.timeSet }),
			Action: action.For(func(h *runtime.Host) clock { return clock{Traits: seen.Get(h).Traits} }),
		},
		task.RemoteTask{Name: "timezone", Desc: "Give the time zone back", Hosts: hosts, Prepare: seen.has(func(t Traits) bool { return t.zoneSet }), Action: timezone("")},
		task.RemoteTask{Name: "firewall", Desc: "Remove kk's firewall rules", Hosts: hosts, Action: opening{}},
		task.RemoteTask{Name: "selinux", Desc: "Give SELinux its mode back", Hosts: hosts, Action: action.Func(restoreSELinux)},
		task.RemoteTask{Name: "fstab", Desc: "Give swap back", Hosts: hosts, Action: fstab(enableLine)},
		task.RemoteTask{Name: "swap", Desc: "Turn swap on", Hosts: hosts, Action: swap("on")},
		task.RemoteTask{Name: "hostname", Desc: "Give the hosts their old names", Hosts: hosts, Action: action.Func(restoreName)},
		task.RemoteTask{Name: "sysctl-files", Desc: "Give the host's own sysctls back", Hosts: hosts, Action: editSysctls(enableLine)},
		task.RemoteTask{Name: "cloud-init", Desc: "Take the nodes out of cloud-init's templates", Hosts: hosts, Action: editTemplates("")},
		task.RemoteTask{Name: "hosts", Desc: "Take the nodes out of /etc/hosts", Hosts: hosts, Action: editHosts("", true)},
	}
}

// traitCache lets whichever task comes first look, so that --only can pick any.
type traitCache struct{ task.PerHost[cachedTraits] }

type cachedTraits struct {
	Traits
	known bool
}

func (c *traitCache) has(trait func(Traits) bool) task.Prepare {
	return func(ctx context.Context, h *runtime.Host) (bool, error) {
		if !c.Get(h).known {
			t, err := Inspect(ctx, h)
			if err != nil {
				return false, err
			}
			c.Set(h, cachedTraits{t, true})
		}
		return trait(c.Get(h).Traits), nil
	}
}
