package plan

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
)

// refuseFixedChanges names the settings that differ from the live cluster's and
// that Kubernetes cannot change in place.
func refuseFixedChanges(c Cluster) error {
	if c.Live == nil {
		return nil
	}
	var errs []error
	mask := cmp.Or(survey.NodeMask(c.Kubernetes.ControllerManagerArgs), strconv.Itoa(c.Kubernetes.NodeCIDRMaskSize))
	for _, setting := range []struct{ name, live, wanted string }{
		{"network.kubeServiceCIDR", cluster.JoinPrefixes(c.Live.ServiceCIDRs), cluster.JoinPrefixes(c.Network.ServiceCIDRs)},
		{"network.kubePodsCIDR", cluster.JoinPrefixes(c.Live.PodCIDRs), cluster.JoinPrefixes(c.Network.PodCIDRs)},
		{"kubernetes.dnsDomain", c.Live.DNSDomain, c.Kubernetes.DNSDomain},
		{"controlPlaneEndpoint's domain and port", c.Live.Endpoint, c.EndpointName()},
		{"etcd.type", etcdKind(c.Live.StackedEtcd), etcdKind(c.EtcdKind().AsPods())},
		{"etcd.dataDir", cmp.Or(c.Live.EtcdDataDir, c.Etcd.DataDir), c.Etcd.DataDir},
		{"kubernetes.nodeCidrMaskSize", cmp.Or(c.Live.NodeMask, mask), mask},
		{"kubernetes.disableKubeProxy", strconv.FormatBool(c.Live.NoProxy), strconv.FormatBool(c.Kubernetes.DisableKubeProxy)},
	} {
		if setting.live != setting.wanted {
			errs = append(errs, cannotChange(setting.name, setting.live, setting.wanted))
		}
	}
	return errors.Join(errs...)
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
