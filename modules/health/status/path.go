package status

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/services/dns"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Paths returns a function that tells where the traffic of pods does not get through.
func Paths(want plan.Cluster, parts Parts) func(context.Context, *runtime.Runtime) (vitals.Findings, error) {
	return func(ctx context.Context, rt *runtime.Runtime) (found vitals.Findings, err error) {
		c := &Check{}
		c.begin(want, parts)
		if err := cmp.Or(c.askAPI(ctx, rt), c.apiErr); err != nil {
			return nil, err
		}
		err = c.onMembers(ctx, rt, c.tryPath)
		for _, h := range rt.Hosts() {
			found = append(found, c.paths.Get(h)...)
		}
		return found, err
	}
}

var podsScript = sh.Read(scripts, "pods")

// podsTried is enough to get past a pod that is ending, or that has rules of its own.
const podsTried = 2

// walk goes the way of a pod's traffic: to the API's Service, to pods on other nodes, to CoreDNS's Service, and to the pod's own name server.
// It borrows the network of a pod that is there and that no policy restricts, and else starts from the node itself.
func (c *Check) walk(ctx context.Context, h *runtime.Host, o *objects) (fs vitals.Findings) {
	ctx = deadline.Hurry(ctx, 0.75)
	api, coreDNS := o.address("default", "kubernetes"), cmp.Or(o.address(kube.SystemNamespace, "coredns"), o.address(kube.SystemNamespace, "kube-dns"))
	out, err := h.Run(ctx, remote.Command{Script: podsScript})
	if err != nil || !api.IsValid() {
		return nil
	}
	servers, namespaces := parsePods(string(out.Stdout), o.restricted)
	if coreDNS.IsValid() && !slices.Contains(servers, coreDNS) {
		servers = append(servers, coreDNS)
	}
	from := "a pod on " + h.Name
	if namespaces == nil {
		from, namespaces = h.Name, []string{""}
	}
	steps := []func(namespace string) error{func(namespace string) error {
		return connects(ctx, h, namespace, "the API's Service", netip.AddrPortFrom(api, 443))
	}}
	for _, p := range peers(o.nameServers, h.Name) {
		steps = append(steps, func(namespace string) error { return connects(ctx, h, namespace, "a pod on "+p.node, p.address) })
	}
	for _, server := range servers {
		steps = append(steps, func(namespace string) error {
			if err := dns.Resolves(ctx, h, namespace, server, c.want.Kubernetes.DNSDomain, api); err != nil {
				return fmt.Errorf("cannot look up a name at %s: %w", server, err)
			}
			return nil
		})
	}
	errs := make([]error, len(steps))
	var all sync.WaitGroup
	for i, step := range steps {
		all.Go(func() {
			for _, namespace := range namespaces {
				if errs[i] = step(namespace); errs[i] == nil {
					return
				}
			}
		})
	}
	all.Wait()
	if err := cmp.Or(errs...); err != nil {
		fs.Add(vitals.Finding{Layer: vitals.Paths, Host: h.Name, Remedy: "kk create cluster --dry-run shows what has changed; else look at the firewall and the routes there"}, "%s %v", from, err)
	}
	return fs
}

func parsePods(text string, restricted []string) (servers []netip.Addr, namespaces []string) {
	for line := range strings.Lines(text) {
		switch f := strings.Fields(line); {
		case len(f) == 2 && f[0] == "server":
			if server, err := netip.ParseAddr(f[1]); err == nil {
				servers = append(servers, server)
			}
		case len(f) == 3 && f[0] == "pod" && !slices.Contains(restricted, f[1]) && len(namespaces) < podsTried:
			namespaces = append(namespaces, f[2])
		}
	}
	return servers, namespaces
}

func connects(ctx context.Context, h *runtime.Host, namespace, what string, to netip.AddrPort) error {
	line := dns.Within(namespace, "timeout", deadline.Seconds(ctx, 2*time.Second), "bash", "-c", `: <"/dev/tcp/$0/$1"`, to.Addr().String(), strconv.Itoa(int(to.Port())))
	if _, err := h.Run(ctx, remote.Command{Args: line}); err != nil {
		return fmt.Errorf("cannot reach %s at %s", what, to)
	}
	return nil
}
