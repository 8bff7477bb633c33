package controlplane

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/hostproxy"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	uploadScript = `kubeadm init phase upload-config all --config config.yaml`
	proxyScript  = `kubeadm init phase addon kube-proxy --config config.yaml "$@"`
)

var (
	systemMaps = kube.ConfigMaps.In(kube.SystemNamespace)
	kubeadmMap = systemMaps.Named("kubeadm-config")
	kubeletMap = systemMaps.Named("kubelet-config")
)

// note is what the ConfigMap kube-system/kubekeel holds.
type note struct {
	Applied, Stored survey.Settings
	Adopted         bool
}

func (cp Planes) writeNote(ctx context.Context, h *runtime.Host, n note) error {
	n.Adopted = cp.want.Origin != nil
	return action.Do(ctx, h, kube.Apply{API: cp.api, Manifest: kube.Manifest("kubeadm-applied.yaml", templates.KubeadmApplied, n), Missing: true})
}

// drift is how the cluster's ConfigMaps and kube-proxy differ from what kk left.
type drift struct{ settings, proxyConfig, proxy string }

func (d drift) String() string { return d.settings + d.proxyConfig + d.proxy }

// driftOf knows only of missing objects on a cluster of the first release's, which noted nothing of what it stored.
func driftOf(want plan.Cluster) (d drift) {
	live := want.Live
	if want.KeepsSettings() {
		return d
	}
	compare := func(name, has, stored string) string {
		switch {
		case has == "":
			return "make the ConfigMap kube-system/" + name + " anew\n"
		case stored == "":
			return ""
		}
		return action.Diff("ConfigMap/kube-system/"+name, has, stored)
	}
	kubeadm := live.ClusterConfiguration
	if live.Lost {
		kubeadm = ""
	}
	// The name servers are the DNS module's.
	d.settings = compare("kubeadm-config", kubeadm, live.Stored.Cluster) +
		compare("kubelet-config", kube.Without(live.KubeletConfiguration, "clusterDNS"), kube.Without(live.Stored.Kubelet, "clusterDNS"))
	if want.Kubernetes.DisableKubeProxy {
		return d
	}
	d.proxyConfig = compare("kube-proxy", live.ProxyConfiguration, live.Stored.Proxy)
	switch {
	case live.Proxy == nil || live.ProxyConfiguration == "":
		d.proxy = "deploy kube-proxy anew\n"
	case live.Proxy.Containers()[0].Image != proxyImage(want):
		d.proxy = "run kube-proxy from " + proxyImage(want) + "\n"
	case !want.AsAdopted && slices.ContainsFunc(hostproxy.Variables, live.Proxy.Containers()[0].Sets):
		d.proxy = "take the host's proxy out of kube-proxy's environment\n"
	}
	return d
}

func proxyImage(want plan.Cluster) string { return want.KubernetesImage("kube-proxy") }

// storeSettings updates kubeadm's ConfigMaps and kube-proxy, and last the ConfigMap that says so.
func (cp Planes) storeSettings(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	wanted, err := SharedSettings(cp.want, h.Runtime())
	if err != nil {
		return action.Plan{}, err
	}
	const noting = "note the settings in the ConfigMap kube-system/kubekeel\n"
	if cp.want.Live == nil {
		return action.Change(noting, func(ctx context.Context) error { return cp.noteStored(ctx, h, wanted, "") }), nil
	}
	old, drifted := cp.want.Live.Applied, driftOf(cp.want)
	if old == wanted && drifted.String() == "" {
		misleadsNewNodes := !cp.want.SameNodes() && hasStrayResolver(cp.want.Live.KubeletConfiguration, wanted)
		if (cp.want.Live.Stored.Cluster != "" || cp.want.KeepsSettings()) && !misleadsNewNodes {
			return action.Plan{}, nil
		}
		return action.Change(noting, func(ctx context.Context) error { return cp.noteStored(ctx, h, wanted, "") }), nil
	}
	hasProxy := !cp.want.Kubernetes.DisableKubeProxy
	reconfigures := hasProxy && (old.Proxy != wanted.Proxy || drifted.proxyConfig != "")
	if reconfigures || drifted.proxy != "" {
		effect.Announce(ctx, effect.Restart("kube-proxy"), "every node")
	}
	text, err := uploadConfig(cp.want, h, !reconfigures)
	diff := action.Diff("kubeadm-config", old.Cluster, wanted.Cluster) + action.Diff("kubelet-config", old.Kubelet, wanted.Kubelet) + action.Diff("kube-proxy", old.Proxy, wanted.Proxy)
	return action.Change(diff+drifted.String(), func(ctx context.Context) (err error) {
		// What this run leaves alone stays a drift for the next.
		proxy := cp.want.Live.Stored.Proxy
		switch {
		case drifted.proxy != "":
			proxy, err = "", cp.deployProxy(ctx, h, text, reconfigures)
		case reconfigures:
			proxy, err = "", cp.reconfigureProxy(ctx, h, text)
		}
		if err != nil {
			return err
		}
		if _, err := withConfig(ctx, h, text, uploadScript); err != nil {
			return err
		}
		return cp.noteStored(ctx, h, wanted, proxy)
	}), err
}

// noteStored notes what the ConfigMaps hold now, or for kube-proxy's the given text. It first takes out
// what kubeadm before 1.36 stores of the host on which it ran: a resolver that another host may not have.
func (cp Planes) noteStored(ctx context.Context, h *runtime.Host, applied survey.Settings, proxy string) error {
	c := cp.api.On(h)
	maps, err := kube.List[kube.ConfigMap](ctx, c, kubeadmMap, kubeletMap, kube.ProxyConfig)
	if err != nil {
		return err
	}
	n := note{Applied: applied, Stored: survey.Settings{Proxy: proxy}}
	for _, m := range maps {
		n.Stored.Cluster += m.Data["ClusterConfiguration"]
		n.Stored.Kubelet += m.Data["kubelet"]
		n.Stored.Proxy = cmp.Or(n.Stored.Proxy, m.Data["config.conf"])
	}
	if hasStrayResolver(n.Stored.Kubelet, applied) {
		n.Stored.Kubelet = kube.Without(n.Stored.Kubelet, "resolvConf")
		if err := c.SetData(ctx, kubeletMap, "kubelet", n.Stored.Kubelet); err != nil {
			return err
		}
	}
	return cp.writeNote(ctx, h, n)
}

func hasStrayResolver(stored string, applied survey.Settings) bool {
	const key = "\nresolvConf:"
	return strings.Contains(stored, key) && !strings.Contains(applied.Kubelet, key)
}

// unstoreKubelets follows a kubelet that did not work with the stored settings, so that no node joins with them.
func (cp Planes) unstoreKubelets(_ context.Context, h *runtime.Host) (action.Plan, error) {
	live := cp.want.Live
	if live == nil || live.KubeletConfiguration == "" {
		return action.Plan{}, nil
	}
	return action.Change("store the kubelets' old settings\n", func(ctx context.Context) error {
		applied, err := SharedSettings(cp.want, h.Runtime())
		if err != nil {
			return err
		}
		applied.Kubelet = live.Applied.Kubelet
		return cp.api.OnFirstMaster(ctx, h.Runtime(), func(master *runtime.Host) error {
			if err := cp.api.On(master).SetData(ctx, kubeletMap, "kubelet", cmp.Or(live.Stored.Kubelet, live.KubeletConfiguration)); err != nil {
				return err
			}
			return cp.noteStored(ctx, master, applied, "")
		})
	}), nil
}
