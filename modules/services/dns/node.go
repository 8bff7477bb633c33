package dns

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const resolvConf = "/etc/resolv.conf"

// behindStub are where local stub resolvers list the real ones.
var behindStub = []string{"/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf"}

// node is what a host has to do with DNS.
type node struct {
	// resolvers are by the path of the file that lists them.
	resolvers map[string][]netip.Addr
	// clusterDNS is what the kubelet gives to pods. It is nil if that is not known.
	clusterDNS []netip.Addr
	// byFlag says that --cluster-dns overrides the kubelet's configuration.
	byFlag bool
	// squatter is a listener that keeps the cache from starting.
	squatter string
}

var nodeScript = sh.Read(scripts, "node")

func (d *DNS) lookAtNode(ctx context.Context, h *runtime.Host) error {
	paths := slices.DeleteFunc(model{DNS: d.want.DNS}.named(), func(server string) bool { return !isPath(server) })
	out, err := h.Run(ctx, remote.Command{Script: nodeScript, Args: slices.Concat([]string{kubelet.ConfigPath}, paths, behindStub)})
	if err != nil {
		return err
	}
	n := parseNode(string(out.Stdout))
	d.nodes.Set(h, n)
	if n.squatter != "" && d.want.Kubernetes.NodeLocalDNS {
		return refusal.New("Bind that program to the addresses that it serves, or set kubernetes.nodelocaldns to false.",
			"the DNS cache cannot listen on %s, since a program has its port on every address: %s", cluster.CacheAddress, n.squatter)
	}
	return nil
}

func parseNode(text string) node {
	n := node{resolvers: map[string][]netip.Addr{}}
	var file, configuration string
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, " ")
		switch words := strings.Fields(value); {
		case key == "config":
			configuration += value
		case len(words) == 0:
		case key == "file":
			file = strings.TrimSpace(value)
		case key == "nameserver":
			n.resolvers[file] = append(n.resolvers[file], parseAddresses(words[0])...)
		case key == "flags":
			words = strings.Fields(strings.ReplaceAll(value, "=", " "))
			if i := slices.Index(words, "--cluster-dns"); i >= 0 && i+1 < len(words) {
				n.clusterDNS, n.byFlag = parseAddresses(strings.Split(words[i+1], ",")...), true
			}
		case key == "listener" && len(words) > 4 && isWildcard(words[4]):
			n.squatter = strings.Join(slices.Concat(words[:1], words[4:5], words[min(6, len(words)):]), " ")
		}
	}
	if !n.byFlag {
		n.clusterDNS = clusterDNSIn(configuration)
	}
	return n
}

func isWildcard(listener string) bool {
	return strings.HasPrefix(listener, "0.0.0.0:") || strings.HasPrefix(listener, "*:")
}

// kubeletDNS is the part of a KubeletConfiguration that this package reads and sets.
type kubeletDNS struct {
	ClusterDNS []string `yaml:"clusterDNS"`
}

func clusterDNSIn(configuration string) []netip.Addr {
	var k kubeletDNS
	_ = yaml.Unmarshal([]byte(configuration), &k) // what cannot be read is not known
	return parseAddresses(k.ClusterDNS...)
}

func parseAddresses(texts ...string) []netip.Addr {
	var addrs []netip.Addr
	for _, text := range texts {
		if addr, err := netip.ParseAddr(text); err == nil {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}

// upstreams returns the resolvers in a file that a pod can ask without a loop.
func (n node) upstreams(path string, services netip.Prefix, ipv6 bool) []netip.Addr {
	paths := []string{path}
	if path == resolvConf {
		paths = append(paths, behindStub...)
	}
	for _, path := range paths {
		usable := slices.DeleteFunc(slices.Clone(n.resolvers[path]), func(a netip.Addr) bool {
			loops := a.IsLoopback() || a.IsUnspecified() || a == cluster.CacheAddress || services.Contains(a)
			outOfReach := a.Is6() && (!ipv6 || a.IsLinkLocalUnicast())
			return loops || outOfReach
		})
		if len(usable) > 0 {
			return usable
		}
	}
	return nil
}
