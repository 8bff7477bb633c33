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
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const typha = "calico-typha"

func calicoTasks(s *cluster.State) []task.Task {
	workloads := []string{"daemonset/calico-node"}
	if !s.NetworkLeftToUser() {
		workloads = append(workloads, "deployment/calico-kube-controllers")
	}
	return []task.Task{
		task.RemoteTask{Name: "pools", Desc: "Update Calico's address pools", Hosts: s.FirstMaster, Action: updatePools(s), Attempts: 5},
		apply(s, "Deploy Calico", calicoManifest),
		ready(s, "Wait for Calico", "kube-system", workloads...),
		task.RemoteTask{
			Name: "typha", Desc: "Remove Typha, which is off", Hosts: s.FirstMaster, Prepare: task.If(!s.Network.Calico.Typha.Enabled), Attempts: 5,
			Action: kube.Delete{API: s.API, Namespace: "kube-system", Objects: []string{"deployment/" + typha, "service/" + typha, "poddisruptionbudget/" + typha}},
		},
	}
}

func calicoManifest(s *cluster.State) (action.Copy, error) {
	return s.Customize(s.Versions.NetworkComponent(s.Network), templates.CalicoPatch, calicoSettingsOf(s.Cluster), func(o manifest.Object) bool {
		return o.Name == typha && !s.Network.Calico.Typha.Enabled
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

const poolKind = "ippools.crd.projectcalico.org"

type livePool struct {
	kube.Object
	Spec struct {
		CIDR netip.Prefix
		poolModes
	}
}

// updatePools makes up for Calico's reading its pools' settings only when it creates them.
func updatePools(s *cluster.State) action.Func {
	return func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		live, err := kube.List[livePool](ctx, s.API, h, poolKind)
		if err != nil && !errors.Is(err, action.ErrNotYet) && !kube.UnknownKind(err) {
			return action.Plan{}, err
		}
		stale := stalePools(live, calicoSettingsOf(s.Cluster).Pools)
		if len(stale) == 0 {
			return action.Plan{}, nil
		}
		var diff string
		for _, p := range stale {
			diff += fmt.Sprintf("set IPPool %s to %+v\n", p.Metadata.Name, p.Spec.poolModes)
		}
		return action.Change(diff, func(ctx context.Context) error {
			for _, p := range stale {
				spec, err := json.Marshal(p.Spec.poolModes)
				if err == nil {
					err = s.API.Patch(ctx, h, "", poolKind+"/"+p.Metadata.Name, fmt.Appendf(nil, `{"spec":%s}`, spec))
				}
				if err != nil {
					return err
				}
			}
			return nil
		}), nil
	}
}

// stalePools returns those of the wanted pools that exist with other modes, as they should be.
func stalePools(live []livePool, wanted []pool) []livePool {
	var stale []livePool
	for _, p := range live {
		modes := &p.Spec.poolModes
		modes.IPIPMode, modes.VXLANMode = cmp.Or(modes.IPIPMode, config.EncapsulateNever), cmp.Or(modes.VXLANMode, config.EncapsulateNever)
		if i := slices.IndexFunc(wanted, func(w pool) bool { return w.CIDR == p.Spec.CIDR }); i >= 0 && *modes != wanted[i].poolModes {
			*modes = wanted[i].poolModes
			stale = append(stale, p)
		}
	}
	return stale
}
