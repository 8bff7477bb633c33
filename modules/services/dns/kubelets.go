package dns

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func (d *DNS) switchesKubelets() bool { return !d.want.Foreign || d.want.ReconfigureKubelets }

func (d *DNS) kubeadmLeavesDNS() bool {
	var stored struct{ DNS struct{ Disabled bool } }
	return yaml.Unmarshal([]byte(d.want.Live.ClusterConfiguration), &stored) == nil && stored.DNS.Disabled
}

// withClusterDNS sets the name servers in a KubeletConfiguration, and keeps the rest.
func withClusterDNS(configuration string, servers []netip.Addr) (string, error) {
	if slices.Equal(clusterDNSIn(configuration), servers) {
		return configuration, nil
	}
	var over yaml.Node
	if err := over.Encode(kubeletDNS{texts(servers)}); err != nil {
		return "", err
	}
	text, err := kube.Edit(configuration, &over)
	if err != nil {
		return "", action.Permanent(fmt.Errorf("cannot read the kubelet's configuration: %w", err))
	}
	return text, nil
}

// storeForKubelets sets what kubeadm gives to a kubelet that joins or is upgraded.
func (d *DNS) storeForKubelets(ctx context.Context, master *runtime.Host) (action.Plan, error) {
	if d.want.Live == nil || slices.Equal(clusterDNSIn(d.want.Live.KubeletConfiguration), d.clusterDNS) {
		return action.Plan{}, nil
	}
	name := configMaps.Named("kubelet-config")
	// Read anew, since another module may have changed it after the survey.
	stored, err := kube.Get[kube.ConfigMap](ctx, d.api.On(master), name)
	if err != nil {
		return action.Plan{}, err
	}
	if stored == nil && !d.want.Foreign {
		return action.Plan{}, fmt.Errorf("%w: %s is missing", action.ErrNotYet, name)
	}
	if stored == nil {
		return action.Plan{}, action.Permanent(errors.New("the cluster has no ConfigMap kube-system/kubelet-config\n  Bring it back with kubeadm init phase upload-config kubelet."))
	}
	old := stored.Data["kubelet"]
	wanted, err := withClusterDNS(old, d.clusterDNS)
	if err != nil || wanted == old {
		return action.Plan{}, err
	}
	return action.Change(action.Diff(name.String(), old, wanted), func(ctx context.Context) error {
		return d.api.On(master).SetData(ctx, name, "kubelet", wanted)
	}), nil
}

func (d *DNS) setNameServers(configuration string) (string, error) {
	return withClusterDNS(configuration, d.clusterDNS)
}

// switches reports whether a kubelet that runs is to get other name servers.
func (d *DNS) switches(h *runtime.Host) bool {
	has := d.nodes.Get(h).clusterDNS
	return has != nil && (d.want.Foreign || !d.want.IsNew(h)) && !slices.Equal(has, d.clusterDNS)
}

// lookupNext asks the name server that a kubelet is about to give its pods.
func (d *DNS) lookupNext(*runtime.Host) action.Wait {
	wait := d.lookupThrough(d.clusterDNS[0])
	wait.Timeout = 30 * time.Second
	return wait
}

// switched notes where a kubelet points now, or would after a dry run.
func (d *DNS) switched(h *runtime.Host, o task.Outcome) {
	if n := d.nodes.Get(h); !n.byFlag && (o.Status == report.OK || o.Status == report.Changed) {
		n.clusterDNS = d.clusterDNS
		d.nodes.Set(h, n)
	}
}

func (d *DNS) cacheCanGo(ctx context.Context, h *runtime.Host) (bool, error) {
	// The ConfigMap alone is what an interrupted run leaves.
	halfRemoved := !d.objects.has(cacheDaemonSet) && d.objects[cacheConfigMap].Metadata.Annotations[digestAnnotation] != ""
	ours := d.objects.madeByKK(cacheDaemonSet) || halfRemoved
	return !d.want.Kubernetes.NodeLocalDNS && ours && d.canGo(ctx, h.Runtime(), "the DNS cache", cluster.CacheAddress), nil
}

func (d *DNS) aliasCanGo(ctx context.Context, h *runtime.Host) (bool, error) {
	return !d.want.DNS.KeepKubeDNSService && d.objects.has(aliasService) && !d.aliasHoldsAddress() &&
		d.canGo(ctx, h.Runtime(), "the Service kube-dns", d.objects.address(aliasService)), nil
}

// canGo reports whether no kubelet needs an address, and says what follows.
func (d *DNS) canGo(ctx context.Context, rt *runtime.Runtime, what string, address netip.Addr) bool {
	using, unknown := d.users(rt, address)
	switch {
	case using != nil && !d.switchesKubelets():
		report.Warnf(ctx, "%s stays, since the kubelets of %s point at %s\n  Run kk deploy dns --reconfigure-kubelets.", what, strings.Join(using, ", "), address)
	case using != nil:
		report.Warnf(ctx, "%s stays, since the kubelets of %s point at %s\n  Take that address out of their settings, then run the same command again.", what, strings.Join(using, ", "), address)
	case unknown != nil:
		report.Warnf(ctx, "%s stays, since kk cannot see whether the kubelets of %s point at %s\n  Run the same command again when the file lists them and they answer.", what, strings.Join(unknown, ", "), address)
	default:
		report.Warnf(ctx, "%s goes, and a pod that was started with %s as its name server keeps that address\n  Restart such pods, as with kubectl rollout restart.", what, address)
		return true
	}
	return false
}

// users names the nodes whose kubelets point at an address, and those that may.
func (d *DNS) users(rt *runtime.Runtime, address netip.Addr) (using, unknown []string) {
	for _, h := range rt.Role(config.RoleKubernetes) {
		if slices.Contains(d.nodes.Get(h).clusterDNS, address) {
			using = append(using, h.Name)
		}
	}
	for _, n := range d.want.Live.Nodes {
		if d.nodes.Get(rt.Host(d.want.HostOf(n))).clusterDNS == nil {
			unknown = append(unknown, n.Metadata.Name)
		}
	}
	return using, unknown
}
