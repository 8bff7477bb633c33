package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	kubeVIPPod = staticpod.Folder + "/kube-vip.yaml"
	// superAdmin has its rights before kubeadm init has granted any, as admin.conf has not.
	superAdmin = "/etc/kubernetes/super-admin.conf"
)

func hasKubeVIP(spec cluster.Spec, h *runtime.Host) bool {
	return spec.Endpoint.Mode == config.EndpointKubeVIP && h.Has(config.RoleControlPlane)
}

// Seed has kube-vip come up with the first control plane, since kubeadm init
// waits for its address. [Balancers.Switch] then takes its extra rights away.
func Seed(want plan.Cluster) pipeline.Module {
	seed := cluster.Masters.Where(func(h *runtime.Host) bool { return want.IsSeed(h) && hasKubeVIP(want.Spec, h) })
	return pipeline.Module{Name: "vip", Tasks: []task.Task{
		task.RemoteTask{Name: "seed", Desc: "Write kube-vip's first manifest", Hosts: seed, Action: kubeVIP(want, superAdmin)},
	}}
}

type kubeVIPSettings struct {
	Image, Kubeconfig, Node, Link string
	Address, Router               netip.Addr
	Port                          int
	BGP, SELinux                  bool
	Peers                         string
}

func (b Balancers) kubeVIP(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	// Another tool's may serve Services too, which kk's would drop.
	if b.want.Origin != nil {
		found, err := h.Conn().Stat(ctx, remote.Query{Path: kubeVIPPod})
		if err != nil || (found[0].Exists && found[0].Scope == "") {
			return action.Plan{}, err
		}
	}
	write, err := kubeVIP(b.want, kube.AdminConf).Plan(ctx, h)
	if err != nil || !b.want.InService(h) {
		return write, err
	}
	return b.roll.Plan(h, b.holder, write), nil
}

// holder is h's kube-vip. It works once some control plane holds the address again.
func (b Balancers) holder(h *runtime.Host) roll.Part {
	p := b.pods.Part(h, "kube-vip")
	runs := p.Works
	p.Works = func(ctx context.Context) error {
		if err := runs(ctx); err != nil {
			return err
		}
		return action.Do(ctx, h, answers(netip.AddrPortFrom(b.want.Endpoint.Address, uint16(b.want.Endpoint.Port))))
	}
	return p
}

func kubeVIP(want plan.Cluster, kubeconfig string) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		out, err := h.Run(ctx, remote.Command{Args: []string{"ip", "-o", "address", "show", "to", h.InternalAddress.String()}})
		fields := strings.Fields(string(out.Stdout))
		if err != nil || len(fields) < 2 {
			return action.Plan{}, cmp.Or(err, fmt.Errorf("no link has the address %s", h.InternalAddress))
		}
		return kubeVIPFile(want, h.Host, fields[1], kubeconfig).Plan(ctx, h)
	})
}

func kubeVIPFile(want plan.Cluster, h config.Host, link, kubeconfig string) action.Copy {
	// As in KubeKey, the control planes are each other's peers.
	var peers []string
	for _, other := range want.Staying(config.RoleControlPlane) {
		if other.Name != h.Name {
			peers = append(peers, other.InternalAddress.String()+":65000::false")
		}
	}
	return action.Template{Template: templates.KubeVIPPod, Dest: kubeVIPPod, Mode: 0o600, Scope: kube.Scope, Data: kubeVIPSettings{
		Image: want.Registry.Rename(want.Versions.KubeVIPImage()), Kubeconfig: kubeconfig, Node: h.Name, Link: link,
		Address: want.Endpoint.Address, Router: h.InternalAddress, Port: want.Endpoint.Port,
		BGP: want.Endpoint.KubeVIP.Mode == config.KubeVIPBGP, Peers: strings.Join(peers, ","), SELinux: want.KeepsSELinux(),
	}}.Copy()
}

// DropAddress returns the task that takes the address from a host whose kube-vip
// was stopped too abruptly to give it up.
func DropAddress(spec cluster.Spec, hosts task.Selector) task.Task {
	return task.RemoteTask{
		Name: "vip", Desc: "Give up the API's address", Hosts: hosts.Where(func(h *runtime.Host) bool { return hasKubeVIP(spec, h) }),
		Action: action.Command{
			Args:   []string{spec.Endpoint.Address.String() + "/32"},
			Unless: `[ -z "$(ip -o address show to "$1")" ]`,
			Script: dropScript,
		},
	}
}

var dropScript = sh.Read(scripts, "drop-address")

// refuseUsedVIP keeps a kube-vip to which the API's name still leads, as only the user's DNS can tell.
func refuseUsedVIP(ctx context.Context, h *runtime.Host, domain string, vip netip.Addr) error {
	out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"getent", "ahosts", domain}})
	if err != nil || !slices.Contains(strings.Fields(string(out.Stdout)), vip.String()) {
		return err
	}
	return refusal.New("Point the name at your own balancer, then run the same command again.", "kube-vip stays, since %s still resolves to its address %s", domain, vip)
}
