// Package kubelet installs the kubelet and the other programs of a node, and changes its settings.
package kubelet

import (
	"context"
	"io/fs"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/selinux"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	// ConfigPath is where kubeadm writes the kubelet's configuration.
	ConfigPath   = "/var/lib/kubelet/config.yaml"
	flagsPath    = "/var/lib/kubelet/kubeadm-flags.env"
	instancePath = "/var/lib/kubelet/instance-config.yaml"
	programPath  = "/usr/local/bin/kubelet"
	unitPath     = "/etc/systemd/system/kubelet.service"
	dropInPath   = unitPath + ".d/10-kubeadm.conf"
)

// Kubelets are those of the nodes.
type Kubelets struct {
	want plan.Cluster
	api  kube.API
	roll *roll.Roll
}

// New returns the Kubelets of a run.
func New(want plan.Cluster, api kube.API, r *roll.Roll) Kubelets { return Kubelets{want, api, r} }

// Module installs the programs and the unit. On a new node the unit then waits for kubeadm.
func (k Kubelets) Module(stock *supply.Stock, g cluster.Group) pipeline.Module {
	return pipeline.Module{Name: "kubelet" + g.Suffix, Tasks: k.Tasks(stock, g, "")}
}

// Tasks are those of [Kubelets.Module], for use within another. Their names begin with the prefix.
func (k Kubelets) Tasks(stock *supply.Stock, g cluster.Group, prefix string) []task.Task {
	programs := task.RemoteTask{
		Name: prefix + "programs", Desc: "Install kubeadm, the kubelet and the CNI plugins", Hosts: g.Hosts,
		Action: stock.Programs(kube.Scope, "kubeadm", "kubelet", "kubectl", "cni/"), Attempts: 2, Timeout: cluster.TransferTimeout,
	}
	labels := task.RemoteTask{
		Name: prefix + "labels", Desc: "Label the kubelet for SELinux", Action: selinux.Programs(programPath),
		Hosts: g.Hosts.Where(func(h *runtime.Host) bool { return k.want.KeepsSELinux() && k.want.HasOwnLayout(h) }),
	}
	unit := task.RemoteTask{Name: prefix + "unit", Desc: "Write the kubelet's unit", Hosts: g.Hosts, Action: action.Func(k.writeFiles)}
	start := task.RemoteTask{Name: prefix + "start", Desc: "Enable the kubelet", Hosts: g.Hosts, Action: action.For(func(h *runtime.Host) action.Action {
		return k.roll.Service(k.service(h), k.want.InService, k.Part)
	})}
	if g.InBatches {
		return []task.Task{programs, labels, unit, start}
	}
	return []task.Task{programs, labels, k.roll.Task(unit, k.want.InService), k.roll.Task(start, k.want.InService)}
}

var service = action.Service{
	Name: "kubelet", State: action.Running, Enabled: new(true),
	RestartOn: []string{programPath, unitPath, dropInPath}, Scope: kube.Scope,
}

// Started records that the kubelet of a host which has lost its record runs with the files that it has.
var Started = service.Started()

func (k Kubelets) service(h *runtime.Host) action.Service {
	if k.want.Inherits(h) || (k.want.Foreign && !k.want.WasMember(h)) {
		return action.Service{Name: service.Name, State: action.Running}
	}
	return service
}

// writeFiles gives a kubelet in service its unit, and the configuration that kubeadm wrote, in one restart.
func (k Kubelets) writeFiles(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	var unit action.Copies
	if k.want.HasOwnLayout(h) {
		unit = unitFiles(&k.want.Cluster, h.Host, k.want.Found.Host(h.Name).UnitProxy)
	}
	write, err := unit.Plan(ctx, h)
	if err != nil || !k.want.InService(h) {
		return write, err
	}
	mend, err := mendConfig(ctx, h)
	if err != nil {
		return action.Plan{}, err
	}
	return k.restartWith(ctx, h, write, mend), nil
}

// restartWith rolls the plans that have something to change.
func (k Kubelets) restartWith(ctx context.Context, h *runtime.Host, plans ...action.Plan) action.Plan {
	plan := k.roll.Plan(h, k.Part, plans...)
	if plan.Apply != nil {
		effect.Announce(ctx, effect.Restart("kubelet"), h.Name)
	}
	return plan
}

// Flags returns those that kk gives the kubelet of h.
func Flags(c *config.Cluster, h config.Host) []config.Arg {
	address := h.InternalAddress.String()
	if h.InternalAddressIPv6.IsValid() && len(c.Network.PodCIDRs) > 1 {
		address += "," + h.InternalAddressIPv6.String()
	}
	return append([]config.Arg{{Name: "node-ip", Value: address}, {Name: "hostname-override", Value: h.Name}}, c.Kubernetes.KubeletArgs...)
}

func unitFiles(c *config.Cluster, h config.Host, unproxied bool) action.Copies {
	mode := fs.FileMode(0o644)
	if c.Kubernetes.Profile == config.ProfileCIS {
		mode = 0o600
	}
	return action.Copies{
		action.Template{Template: templates.KubeletUnit, Data: struct{ Unproxied bool }{unproxied}, Dest: unitPath, Mode: mode, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.KubeletDropIn, Data: Flags(c, h), Dest: dropInPath, Mode: mode, Scope: kube.Scope}.Copy(),
	}
}

// Resume finishes a restart that was interrupted.
func (k Kubelets) Resume() task.RemoteTask {
	unsettled := cluster.Nodes.Where(func(h *runtime.Host) bool { return k.want.WasMember(h) && k.want.Found.Host(h.Name).KubeletUnsettled })
	return k.roll.Resuming("kubelet", unsettled, k.Part)
}

var journalScript = sh.Read(scripts, "journal")

// Journal shows the end of the kubelet's log, for an error about a node.
func Journal(ctx context.Context, h *runtime.Host) string {
	out, _ := h.Conn().Run(ctx, remote.Command{Script: journalScript})
	return string(out.Stdout)
}
