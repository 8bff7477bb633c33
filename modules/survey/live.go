package survey

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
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
	// Via names the control plane that answered.
	Via                          string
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
	Nodes     kube.NodeList
	// These are the texts that kubeadm stored in ConfigMaps.
	ClusterConfiguration, KubeletConfiguration, ProxyConfiguration string
	// Applied is what kk last gave kubeadm, and Stored what kubeadm made of it. Each is zero if it is not known.
	Applied, Stored Settings
	// Adopted is what that note says of the cluster.
	Adopted bool
	// Lost says that kubeadm's ConfigMap is gone, and that ClusterConfiguration is what kk gave it.
	Lost bool
	// Proxy is nil in a cluster without kube-proxy.
	Proxy *kube.Workload

	// EtcdDataDir is that of kubeadm's etcd, and NodeMask the size of a node's IPv4 range. Either may be unknown.
	EtcdDataDir, NodeMask string
	NoProxy               bool

	APIServerArgs, ControllerManagerArgs, EtcdArgs []config.Arg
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
	return l.Nodes.Named(name)
}

// SilenceError says that the API could not be asked.
type SilenceError struct{ error }

func (e SilenceError) Unwrap() error { return e.error }

// readLive asks the API through a control plane.
func readLive(ctx context.Context, api kube.API, master *runtime.Host) (*Live, error) {
	var nodes []kube.Node
	var maps []kube.ConfigMap
	var g errgroup.Group
	g.Go(func() (err error) {
		nodes, err = api.On(master).Nodes(ctx)
		return err
	})
	g.Go(func() (err error) {
		system := kube.ConfigMaps.In(kube.SystemNamespace)
		maps, err = kube.List[kube.ConfigMap](ctx, api.On(master), system.Named("kubeadm-config"), system.Named("kubelet-config"), kube.ProxyConfig, system.Named("kubekeel"))
		return err
	})
	var proxy *kube.Workload
	g.Go(func() (err error) {
		proxy, err = kube.Get[kube.Workload](ctx, api.On(master), kube.Proxy)
		return err
	})
	switch err := g.Wait(); {
	case errors.Is(err, action.ErrNotYet):
		return nil, SilenceError{refusal.New("Build the cluster with kk create cluster, or give its kubeconfig's path on that host with --kubeconfig.",
			"%s has no cluster to work on: it lacks kubectl or the kubeconfig", master.Name)}
	case err != nil:
		return nil, SilenceError{fmt.Errorf("the API server does not answer on %s: %w", master.Name, err)}
	}
	live, err := parseLive(nodes, maps)
	if err != nil {
		return nil, action.Permanent(err)
	}
	live.Via, live.Proxy = master.Name, proxy
	return live, nil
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
			format := m.Data["format"]
			if live.Adopted = format == "2"; format != "1" && !live.Adopted {
				return nil, refusal.New("A newer kk wrote it: use that version or a later one.",
					"the ConfigMap kube-system/kubekeel has format %q, and this kk knows only formats 1 and 2", format)
			}
			live.Applied = Settings{m.Data["cluster"], m.Data["kubelet"], m.Data["proxy"]}
			live.Stored = Settings{m.Data["stored-cluster"], m.Data["stored-kubelet"], m.Data["stored-proxy"]}
		}
	}
	if live.Lost = live.ClusterConfiguration == ""; live.Lost {
		live.ClusterConfiguration = live.Applied.Cluster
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
				DataDir string    `yaml:"dataDir"`
				Args    yaml.Node `yaml:"extraArgs"`
			}
		}
		APIServer struct {
			SANs []string  `yaml:"certSANs"`
			Args yaml.Node `yaml:"extraArgs"`
		} `yaml:"apiServer"`
		ControllerManager struct {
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
	live.EtcdDataDir, live.NoProxy = stored.Etcd.Local.DataDir, stored.Proxy.Disabled
	live.APIServerArgs, live.ControllerManagerArgs, live.EtcdArgs = argsIn(stored.APIServer.Args), argsIn(stored.ControllerManager.Args), argsIn(stored.Etcd.Local.Args)
	live.NodeMask = NodeMask(live.ControllerManagerArgs)
	live.ProxyMode = ProxyModeIn(live.ProxyConfiguration)
	return live, nil
}

// argsIn reads extraArgs, which before v1beta4 are a mapping.
func argsIn(n yaml.Node) (args []config.Arg) {
	if n.Kind != yaml.MappingNode {
		_ = n.Decode(&args) // what cannot be read names none
		return args
	}
	for pair := range slices.Chunk(n.Content, 2) {
		args = append(args, config.Arg{Name: pair[0].Value, Value: pair[1].Value})
	}
	return args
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

// NodeMask returns the size of a node's IPv4 range that the controller manager's arguments set, if any.
func NodeMask(args []config.Arg) (size string) {
	for _, arg := range args {
		if arg.Name == "node-cidr-mask-size" || arg.Name == "node-cidr-mask-size-ipv4" {
			size = arg.Value
		}
	}
	return size
}
