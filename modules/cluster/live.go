package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Live is the running cluster as the survey found it.
type Live struct {
	Version, Endpoint, DNSDomain string
	PodCIDRs, ServiceCIDRs       []netip.Prefix
	// StackedEtcd says that kubeadm runs etcd.
	StackedEtcd bool
	// EtcdEndpoints are those of any other etcd.
	EtcdEndpoints []string
	// SANs are the names that kubeadm adds to an API server's certificate.
	SANs []string
	// ProxyMode is empty when kube-proxy's config is absent or silent.
	ProxyMode config.ProxyMode
	Nodes     []kube.Node
	// These are the texts that kubeadm stored in ConfigMaps.
	ClusterConfiguration, KubeletConfiguration, ProxyConfiguration string
	// Applied is what kk last gave kubeadm. It is zero if that is not known.
	Applied Settings

	etcdDataDir, nodeMask string
	noProxy               bool
}

// Settings are the documents of kubeadm's config that all nodes share.
type Settings struct{ Cluster, Kubelet, Proxy string }

// Images is what decides the names of Kubernetes' own images.
type Images struct {
	Repository string `yaml:"imageRepository"`
	Version    string `yaml:"kubernetesVersion"`
}

// Images is zero if the settings cannot be read.
func (s Settings) Images() (i Images) {
	_ = yaml.Unmarshal([]byte(s.Cluster), &i)
	return i
}

// Node returns the node of that name, or nil.
func (l *Live) Node(name string) *kube.Node {
	if l == nil {
		return nil
	}
	if i := slices.IndexFunc(l.Nodes, func(n kube.Node) bool { return n.Metadata.Name == name }); i >= 0 {
		return &l.Nodes[i]
	}
	return nil
}

func (s *State) readLive(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
	if s.Seed != nil {
		s.place(rt, s.Seed)
		return action.Plan{}, nil
	}
	return action.Plan{}, s.API.OnFirstMaster(ctx, rt, func(master *runtime.Host) error {
		var nodes []kube.Node
		var maps []kube.ConfigMap
		var g errgroup.Group
		g.Go(func() (err error) {
			nodes, err = kube.List[kube.Node](ctx, s.API, master, "nodes")
			return err
		})
		g.Go(func() (err error) {
			maps, err = kube.List[kube.ConfigMap](ctx, s.API, master, "--namespace=kube-system", "configmap", "kubeadm-config", "kubelet-config", "kube-proxy", "kubekeel")
			return err
		})
		err := g.Wait()
		switch {
		case errors.Is(err, action.ErrNotYet):
			return refusal.New("Build the cluster with kk create cluster, or give its kubeconfig's path on that host with --kubeconfig.",
				"%s has no cluster to work on: it lacks kubectl or the kubeconfig", master.Name)
		case err != nil:
			return fmt.Errorf("the API server does not answer on %s: %w\n  Look at journalctl -u kubelet there, then run the same command again.", master.Name, err)
		}
		s.Live, err = parseLive(nodes, maps)
		s.place(rt, master)
		return action.Permanent(err)
	})
}

func parseLive(nodes []kube.Node, maps []kube.ConfigMap) (*Live, error) {
	live := &Live{Nodes: nodes}
	for _, m := range maps {
		switch m.Metadata.Name {
		case "kubeadm-config":
			live.ClusterConfiguration = m.Data["ClusterConfiguration"]
		case "kubelet-config":
			live.KubeletConfiguration = m.Data["kubelet"]
		case "kube-proxy":
			live.ProxyConfiguration = m.Data["config.conf"]
		case "kubekeel":
			if format := m.Data["format"]; format != "1" {
				return nil, refusal.New("A newer kk wrote it: use that version or a later one.",
					"the ConfigMap kube-system/kubekeel has format %q, and this kk knows only format 1", format)
			}
			live.Applied = Settings{m.Data["cluster"], m.Data["kubelet"], m.Data["proxy"]}
		}
	}
	if live.ClusterConfiguration == "" {
		return nil, refusal.New("kk works only on clusters that kubeadm built.", "the cluster has no ConfigMap kube-system/kubeadm-config")
	}
	var stored struct {
		Version  string `yaml:"kubernetesVersion"`
		Endpoint string `yaml:"controlPlaneEndpoint"`
		Etcd     struct {
			External struct{ Endpoints []string }
			Local    struct {
				DataDir string `yaml:"dataDir"`
			}
		}
		APIServer struct {
			SANs []string `yaml:"certSANs"`
		} `yaml:"apiServer"`
		ControllerManager struct {
			// Before v1beta4 this is a mapping.
			Args yaml.Node `yaml:"extraArgs"`
		} `yaml:"controllerManager"`
		Proxy      struct{ Disabled bool }
		Networking struct {
			DNSDomain string `yaml:"dnsDomain"`
			Pods      string `yaml:"podSubnet"`
			Services  string `yaml:"serviceSubnet"`
		}
	}
	err := yaml.Unmarshal([]byte(live.ClusterConfiguration), &stored)
	pods, podsErr := parsePrefixes(stored.Networking.Pods)
	services, servicesErr := parsePrefixes(stored.Networking.Services)
	if err == nil && len(services) == 0 {
		err = errors.New("it has no serviceSubnet")
	}
	if err := errors.Join(err, podsErr, servicesErr); err != nil {
		return nil, fmt.Errorf("cannot read the ConfigMap kube-system/kubeadm-config: %w", err)
	}
	live.Version, live.Endpoint, live.DNSDomain = stored.Version, stored.Endpoint, stored.Networking.DNSDomain
	live.PodCIDRs, live.ServiceCIDRs, live.StackedEtcd = pods, services, stored.Etcd.External.Endpoints == nil
	live.EtcdEndpoints, live.SANs = stored.Etcd.External.Endpoints, stored.APIServer.SANs
	live.etcdDataDir, live.noProxy = stored.Etcd.Local.DataDir, stored.Proxy.Disabled
	var args []config.Arg
	if stored.ControllerManager.Args.Decode(&args) == nil {
		live.nodeMask = nodeMask(args)
	}
	live.ProxyMode = ProxyModeIn(live.ProxyConfiguration)
	return live, nil
}

// ProxyModeIn returns the mode that kube-proxy's configuration names, if any.
func ProxyModeIn(configuration string) config.ProxyMode {
	var proxy struct{ Mode config.ProxyMode }
	_ = yaml.Unmarshal([]byte(configuration), &proxy) // what cannot be read names none
	return proxy.Mode
}

func parsePrefixes(list string) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		p, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, p)
	}
	return prefixes, nil
}

// nodeMask returns the size of a node's IPv4 range that the controller manager's arguments set, if any.
func nodeMask(args []config.Arg) (size string) {
	for _, arg := range args {
		if arg.Name == "node-cidr-mask-size" || arg.Name == "node-cidr-mask-size-ipv4" {
			size = arg.Value
		}
	}
	return size
}

// refuseFixedChanges names the settings that differ from the live cluster's and
// that Kubernetes cannot change in place.
func (s *State) refuseFixedChanges() error {
	var errs []error
	mask := cmp.Or(nodeMask(s.Kubernetes.ControllerManagerArgs), strconv.Itoa(s.Kubernetes.NodeCIDRMaskSize))
	for _, setting := range []struct{ name, live, wanted string }{
		{"network.kubeServiceCIDR", JoinPrefixes(s.Live.ServiceCIDRs), JoinPrefixes(s.Network.ServiceCIDRs)},
		{"network.kubePodsCIDR", JoinPrefixes(s.Live.PodCIDRs), JoinPrefixes(s.Network.PodCIDRs)},
		{"kubernetes.dnsDomain", s.Live.DNSDomain, s.Kubernetes.DNSDomain},
		{"controlPlaneEndpoint's domain and port", s.Live.Endpoint, s.EndpointName()},
		{"etcd.type", etcdKind(s.Live.StackedEtcd), etcdKind(s.Etcd.Type == config.EtcdKubeadm)},
		{"etcd.dataDir", cmp.Or(s.Live.etcdDataDir, s.Etcd.DataDir), s.Etcd.DataDir},
		{"kubernetes.nodeCidrMaskSize", cmp.Or(s.Live.nodeMask, mask), mask},
		{"kubernetes.disableKubeProxy", strconv.FormatBool(s.Live.noProxy), strconv.FormatBool(s.Kubernetes.DisableKubeProxy)},
	} {
		if setting.live != setting.wanted {
			errs = append(errs, refusal.Input("Put the cluster's value back in the file, or delete the cluster and create it again.",
				"%s cannot change on a live cluster: it has %s, and the file says %s", setting.name, setting.live, setting.wanted))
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
