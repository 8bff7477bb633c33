package plan

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// refuseFixedChanges names the settings that differ from the live cluster's and
// that Kubernetes cannot change in place.
func refuseFixedChanges(c Cluster) error {
	errs := []error{refuseFixedFlags(c), refuseMovedHosts(c), refuseLostVIP(c)}
	if c.Live == nil {
		return errors.Join(errs...)
	}
	mask := cmp.Or(survey.NodeMask(c.Kubernetes.ControllerManagerArgs), strconv.Itoa(c.Kubernetes.NodeCIDRMaskSize))
	const maskFlag6 = "node-cidr-mask-size-ipv6"
	mask6 := cmp.Or(cluster.Flag(c.Kubernetes.ControllerManagerArgs, maskFlag6), strconv.Itoa(c.Kubernetes.NodeCIDRMaskSizeIPv6))
	runtime := c.Kubernetes.ContainerRuntimeEndpoint
	for _, setting := range []struct{ name, live, wanted string }{
		{"network.kubeServiceCIDR", cluster.JoinPrefixes(c.Live.ServiceCIDRs), cluster.JoinPrefixes(c.Network.ServiceCIDRs)},
		{"network.kubePodsCIDR", cluster.JoinPrefixes(c.Live.PodCIDRs), cluster.JoinPrefixes(c.Network.PodCIDRs)},
		{"kubernetes.dnsDomain", c.Live.DNSDomain, c.Kubernetes.DNSDomain},
		{"controlPlaneEndpoint's domain and port", c.liveEndpoint(), c.EndpointName()},
		{"etcd.type", etcdKind(c.Live.StackedEtcd), etcdKind(c.EtcdKind().AsPods())},
		{"etcd.dataDir", cmp.Or(c.Live.EtcdDataDir, c.Etcd.DataDir), c.Etcd.DataDir},
		{"kubernetes.nodeCidrMaskSize", cmp.Or(c.Live.NodeMask, mask), mask},
		{"kubernetes.nodeCidrMaskSizeIPv6", cmp.Or(cluster.Flag(c.Live.ControllerManagerArgs, maskFlag6), mask6), mask6},
		{"kubernetes.containerRuntimeEndpoint", cmp.Or(runtimeIn(c.Live.Applied.Kubelet), runtime), runtime},
		{"kubernetes.disableKubeProxy", strconv.FormatBool(c.lacksProxy()), strconv.FormatBool(c.Kubernetes.DisableKubeProxy)},
	} {
		if setting.live != setting.wanted {
			errs = append(errs, cannotChange(setting.name, setting.live, setting.wanted))
		}
	}
	return errors.Join(errs...)
}

// liveEndpoint spells out what others may have left to kubeadm: the port, or all of it.
func (c Cluster) liveEndpoint() string {
	if _, _, err := net.SplitHostPort(c.Live.Endpoint); err == nil || c.Origin == nil {
		return c.Live.Endpoint
	}
	return net.JoinHostPort(cmp.Or(c.Live.Endpoint, c.Origin.Server), strconv.Itoa(c.Origin.APIPort))
}

// lacksProxy goes by an adopted cluster's origin, since others remove kube-proxy and do not tell kubeadm.
func (c Cluster) lacksProxy() bool {
	if c.Origin != nil {
		return c.Origin.Settings.Kubernetes.DisableKubeProxy
	}
	return c.Live.NoProxy
}

func runtimeIn(kubeletConfiguration string) string {
	var stored struct {
		Endpoint string `yaml:"containerRuntimeEndpoint"`
	}
	_ = yaml.Unmarshal([]byte(kubeletConfiguration), &stored) // what cannot be read names none
	return stored.Endpoint
}

// refuseMovedHosts goes by the hosts, which can tell without the API.
func refuseMovedHosts(c Cluster) error {
	for _, h := range c.HostsWith(config.RoleKubernetes) {
		found := c.Found.Host(h.Name)
		switch {
		case !c.Found.IsMember(h.Name) || c.Leaves(h.Name):
		case found.ContainerdData != "" && found.ForeignContainerd == "":
			return refusal.Input("Put that back in the file. To move it, delete each node in turn with kk delete node, and mount the new disk there.",
				"registry.containerdDataDir cannot change on a live cluster: the images and containers of %s are in %s, and the file says %s", h.Name, found.ContainerdData, c.Registry.ContainerdDataDir)
		case c.Live == nil && c.Origin == nil && found.Server != "" && found.Server != c.EndpointName():
			return cannotChange("controlPlaneEndpoint's domain and port", found.Server, c.EndpointName())
		}
	}
	return nil
}

// refuseLostVIP refuses what would take kube-vip's address from all the nodes at once. Only its
// leader announces the address, so no change to that can be proved on one node.
func refuseLostVIP(c Cluster) error {
	const remedy = "Go by way of haproxy: run kk create cluster with internalLoadbalancer: haproxy and no address, and then with this file."
	e := c.Endpoint
	for _, h := range c.HostsWith(config.RoleControlPlane) {
		found := c.Found.Host(h.Name)
		switch isKept := e.Mode == config.EndpointKubeVIP; {
		case !found.VIP.IsValid() || !c.Found.IsMember(h.Name):
		case isKept && e.Address != found.VIP:
			return refusal.Input(remedy, "controlPlaneEndpoint.address cannot change while kube-vip holds it: %s has %s, and the file says %s", h.Name, found.VIP, e.Address)
		case isKept && e.KubeVIP.Mode != found.VIPMode:
			return refusal.Input(remedy, "controlPlaneEndpoint.kubevip.mode cannot change while kube-vip runs: %s has %s, and the file says %s", h.Name, found.VIPMode, e.KubeVIP.Mode)
		case !isKept && e.Address == found.VIP:
			return refusal.Input(remedy, "the file keeps controlPlaneEndpoint.address %s, and drops the kube-vip that holds it", found.VIP)
		}
	}
	return nil
}

func etcdKind(stacked bool) string {
	if stacked {
		return "kubeadm"
	}
	return "kubekey or external"
}

// refuseNewNetwork keeps running pods from being cut off from new ones.
func refuseNewNetwork(c Cluster) error {
	r := c.record()
	if c.Live == nil || r.Network == "" || r.Network == c.PodNetwork().Name {
		return nil
	}
	setting := "network.plugin"
	plugin, backend, _ := strings.Cut(r.Network, "/")
	live, wanted := plugin, string(c.Network.Plugin)
	if live == wanted {
		setting, live, wanted = "network.flannel.backendMode", backend, c.Network.Flannel.BackendMode
	}
	return cannotChange(setting, live, wanted)
}

func cannotChange(setting, live, wanted string) error {
	return refusal.Input("Put the cluster's value back in the file, or delete the cluster and create it again.",
		"%s cannot change on a live cluster: it has %s, and the file says %s", setting, live, wanted)
}
