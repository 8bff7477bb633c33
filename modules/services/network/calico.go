package network

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const typha = "calico-typha"

var typhaObjects = []kube.Ref{
	kube.Deployments.In(kube.SystemNamespace).Named(typha), kube.Services.In(kube.SystemNamespace).Named(typha), kube.Budgets.In(kube.SystemNamespace).Named(typha),
}

func (p Plugin) calicoTasks() []task.Task {
	updatePools := func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		change, _, err := p.pools(ctx, h)
		return change, err
	}
	withManifest := noSettings
	if p.selects("pools") {
		withManifest = p.pools
	}
	return []task.Task{
		task.RemoteTask{
			Name: "pools", Desc: "Update Calico's address pools", Hosts: p.API.FirstMaster, Attempts: 5,
			Prepare: task.When(func() bool { return !p.isEdit() }), Action: action.Func(updatePools),
		},
		p.apply(calicoManifest, withManifest),
		p.ready(),
		task.RemoteTask{
			Name: "typha", Desc: "Remove Typha, which is off", Hosts: p.API.FirstMaster, Prepare: task.If(!p.Want.Network.Calico.Typha.Enabled), Attempts: 5,
			Action: kube.Delete{API: p.API, Objects: typhaObjects},
		},
	}
}

func calicoManifest(want plan.Cluster, stock *supply.Stock) (action.Copy, error) {
	return stock.Customize(want.Versions.NetworkComponent(want.Network), templates.CalicoPatch, calicoSettingsOf(&want.Cluster), func(o manifest.Object) bool {
		return o.Name == typha && !want.Network.Calico.Typha.Enabled
	})
}

type calicoSettings struct {
	config.Calico
	Backend, Detection string
	DualStack          bool
	Pools              []pool
}

type pool struct {
	Family, BlockSize int
	CIDR              netip.Prefix
	poolModes
}

// poolModes are the fields of an IPPool that can change.
type poolModes struct {
	IPIPMode    config.Encapsulation `json:"ipipMode"`
	VXLANMode   config.Encapsulation `json:"vxlanMode"`
	NATOutgoing bool                 `json:"natOutgoing"`
}

// Calico takes no larger blocks than these.
const largestBlock4, largestBlock6 = 20, 116

func calicoSettingsOf(c *config.Cluster) calicoSettings {
	s := calicoSettings{
		Calico: c.Network.Calico, Backend: "bird", DualStack: len(c.Network.PodCIDRs) > 1,
		Detection: cmp.Or(c.Network.Calico.IPAutoDetectionMethod, "kubernetes-internal-ip"),
	}
	if s.VXLANMode != config.EncapsulateNever {
		s.Backend = "vxlan"
	}
	s.Controller.Replicas = cmp.Or(s.Controller.Replicas, 1)
	s.Typha.Replicas = cmp.Or(s.Typha.Replicas, typhaReplicas(len(c.HostsWith(config.RoleKubernetes))))
	if !s.DefaultIPPool {
		return s
	}
	s.Pools = []pool{{4, max(c.Kubernetes.NodeCIDRMaskSize, largestBlock4), c.Network.PodCIDRs[0], poolModes{s.IPIPMode, s.VXLANMode, s.IPv4NATOutgoing}}}
	if s.DualStack {
		// IP-in-IP carries only IPv4.
		modes := poolModes{config.EncapsulateNever, s.VXLANMode, s.IPv6NATOutgoing}
		s.Pools = append(s.Pools, pool{6, max(c.Kubernetes.NodeCIDRMaskSizeIPv6, largestBlock6), c.Network.PodCIDRs[1], modes})
	}
	return s
}

// typhaReplicas follows Calico's advice: one for 200 nodes, from 3 to 20, and fewer than there are nodes.
func typhaReplicas(nodes int) int { return max(1, min(max(nodes/200+1, 3), 20, nodes-1)) }

var ipPools = kube.Ref{GroupVersion: "crd.projectcalico.org/v1", Plural: "ippools"}

type livePool struct {
	kube.Object
	Spec struct {
		CIDR netip.Prefix
		poolModes
	}
}

// pools makes up for Calico's reading its pools' settings only when it creates them.
func (p Plugin) pools(ctx context.Context, h *runtime.Host) (change, back action.Plan, err error) {
	c := p.API.On(h)
	live, err := kube.List[livePool](ctx, c, ipPools)
	if err != nil && !errors.Is(err, action.ErrNotYet) {
		return change, back, err
	}
	are, shouldBe := stalePools(live, calicoSettingsOf(&p.Want.Cluster).Pools)
	return setModes(c, shouldBe), setModes(c, are), nil
}

func setModes(c kube.Client, pools []livePool) action.Plan {
	var plans []action.Plan
	for _, p := range pools {
		plans = append(plans, action.Change(fmt.Sprintf("set IPPool %s to %+v\n", p.Metadata.Name, p.Spec.poolModes), func(ctx context.Context) error {
			spec, err := json.Marshal(p.Spec.poolModes)
			if err != nil {
				return err
			}
			return c.Patch(ctx, ipPools.Named(p.Metadata.Name), fmt.Appendf(nil, `{"spec":%s}`, spec))
		}))
	}
	return roll.InOrder(plans...)
}

// stalePools returns those of the wanted pools that exist with other modes.
func stalePools(live []livePool, wanted []pool) (are, shouldBe []livePool) {
	for _, p := range live {
		modes := &p.Spec.poolModes
		modes.IPIPMode, modes.VXLANMode = cmp.Or(modes.IPIPMode, config.EncapsulateNever), cmp.Or(modes.VXLANMode, config.EncapsulateNever)
		if i := slices.IndexFunc(wanted, func(w pool) bool { return w.CIDR == p.Spec.CIDR }); i >= 0 && *modes != wanted[i].poolModes {
			are = append(are, p)
			*modes = wanted[i].poolModes
			shouldBe = append(shouldBe, p)
		}
	}
	return are, shouldBe
}
