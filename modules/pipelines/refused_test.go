package pipelines

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/scene"
)

// refusedEdits change each key whose class is "refused", in a file that a live cluster fits.
var refusedEdits = map[string]func(*config.Cluster){
	"hosts[].name":                        func(c *config.Cluster) { c.Hosts[2].Name = "renamed" },
	"hosts[].internalAddress":             func(c *config.Cluster) { c.Hosts[2].InternalAddress = netip.MustParseAddr("203.0.113.99") },
	"roleGroups":                          func(c *config.Cluster) { c.Hosts[2].Roles = []string{config.RoleControlPlane} },
	"controlPlaneEndpoint.domain":         func(c *config.Cluster) { c.Endpoint.Domain = "api.other" },
	"controlPlaneEndpoint.port":           func(c *config.Cluster) { c.Endpoint.Port = 8443 },
	"kubernetes.version":                  func(c *config.Cluster) { c.Kubernetes.Version = "v1.37.3" },
	"kubernetes.dnsDomain":                func(c *config.Cluster) { c.Kubernetes.DNSDomain = "other.local" },
	"kubernetes.containerRuntimeEndpoint": func(c *config.Cluster) { c.Kubernetes.ContainerRuntimeEndpoint = "unix:///other.sock" },
	"kubernetes.disableKubeProxy":         func(c *config.Cluster) { c.Kubernetes.DisableKubeProxy = true },
	"kubernetes.nodeCidrMaskSize":         func(c *config.Cluster) { c.Kubernetes.NodeCIDRMaskSize = 25 },
	"kubernetes.nodeCidrMaskSizeIPv6":     func(c *config.Cluster) { c.Kubernetes.NodeCIDRMaskSizeIPv6 = 121 },
	"kubernetes.kubeletDataDir": func(c *config.Cluster) {
		c.Kubernetes.KubeletArgs = []config.Arg{{Name: "root-dir", Value: "/data/kubelet"}}
	},
	"etcd.type":                   func(c *config.Cluster) { c.Etcd.Type = config.EtcdKubeadm },
	"etcd.port":                   func(c *config.Cluster) { c.Etcd.Port = 12379 },
	"etcd.peerPort":               func(c *config.Cluster) { c.Etcd.PeerPort = 12380 },
	"etcd.dataDir":                func(c *config.Cluster) { c.Etcd.DataDir = "/data/etcd" },
	"network.plugin":              func(c *config.Cluster) { c.Network.Plugin = config.PluginBridge },
	"network.kubePodsCIDR":        func(c *config.Cluster) { c.Network.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")} },
	"network.kubeServiceCIDR":     func(c *config.Cluster) { c.Network.ServiceCIDRs = []netip.Prefix{netip.MustParsePrefix("10.2.0.0/16")} },
	"network.flannel.backendMode": func(c *config.Cluster) { c.Network.Flannel.BackendMode = "host-gw" },
	"registry.containerdDataDir":  func(c *config.Cluster) { c.Registry.ContainerdDataDir = "/data/containerd" },
}

// refusedElsewhere have one working value, or are refused by a check that needs a host: preflight's, and MetalLB's.
// kube-vip's have a test of their own.
var refusedElsewhere = []string{"controlPlaneEndpoint.kubevip.mode", "kubernetes.type", "kubernetes.containerManager", "hosts[].arch", "loadBalancer.namespace"}

// checkEdit plans and checks an edit of the file, with what a survey for that file would find.
func checkEdit(t *testing.T, edit func(*config.Cluster)) error {
	member := scene.With(scene.Member, func(h *survey.Host) { h.Network, h.HasKubeletUnit = "flannel/vxlan", true })
	s := scene.New(t, "network: {plugin: flannel}", member, member, member)
	live := s.Found.Live
	live.NodeMask, live.Applied.Kubelet = "24", "containerRuntimeEndpoint: "+s.Kubernetes.ContainerRuntimeEndpoint
	live.ControllerManagerArgs = []config.Arg{{Name: "node-cidr-mask-size-ipv6", Value: "120"}}
	first, dataDir := member, s.Registry.ContainerdDataDir
	first.Etcd = survey.EtcdService{Settings: true, Data: true, DataDir: s.Etcd.DataDir, ClientURL: s.EtcdClientURL(s.Hosts[0]), PeerURL: s.EtcdPeerURL(s.Hosts[0])}

	edit(&s.Cluster)
	if s.Registry.ContainerdDataDir != dataDir {
		first.ContainerdData = dataDir
	}
	s.Found = survey.NewFound(s.Name, map[string]survey.Host{"node1": first, "node2": member, s.Hosts[2].Name: member}, live)
	s.Runtime = runtime.New(&s.Cluster, runtime.Options{WorkDir: t.TempDir()})
	want, err := plan.Create(s.Request, s.Found)
	if err != nil {
		return err
	}
	return errors.Join(s.Do(t, join.Check(want), "check"), s.Do(t, etcd.Check(want), "fit"))
}

func TestEachRefusedKeyIs(t *testing.T) {
	expect.NoError(t, checkEdit(t, func(*config.Cluster) {}))
	classes, err := os.ReadFile("../../runtime/config/testdata/live.txt")
	expect.NoError(t, err)
	for line := range strings.Lines(string(classes)) {
		key, isRefused := strings.CutPrefix(strings.TrimSpace(line), "refused ")
		switch edit := refusedEdits[key]; {
		case !isRefused || slices.Contains(refusedElsewhere, key):
		case edit == nil:
			t.Errorf("no edit of %s is tried", key)
		case !action.IsPermanent(checkEdit(t, edit)):
			t.Errorf("an edit of %s is not refused", key)
		}
	}
}

func TestKubeVIPKeepsItsAddress(t *testing.T) {
	holder := scene.With(scene.Member, func(h *survey.Host) { h.VIP, h.VIPMode = netip.MustParseAddr("203.0.113.200"), config.KubeVIPARP })
	for endpoint, refusal := range map[string]string{
		"internalLoadbalancer: kube-vip, address: 203.0.113.200":                       "",
		"internalLoadbalancer: haproxy":                                                "",
		"address: 203.0.113.201":                                                       "",
		"internalLoadbalancer: kube-vip, address: 203.0.113.201":                       "address cannot change while kube-vip holds it",
		"internalLoadbalancer: kube-vip, address: 203.0.113.200, kubevip: {mode: BGP}": "kubevip.mode cannot change",
		"address: 203.0.113.200":                                                       "drops the kube-vip that holds it",
	} {
		s := scene.New(t, "controlPlaneEndpoint: {"+endpoint+"}", holder, scene.Member, scene.Member)
		if _, err := plan.Create(s.Request, s.Found); refusal == "" {
			expect.NoError(t, err)
		} else {
			expect.Error(t, err, refusal, "by way of haproxy")
		}
	}
}
