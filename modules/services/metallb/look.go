package metallb

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// found is what the cluster has to do with load balancers.
type found struct {
	// release is the newest revision of a Helm release named metallb, or nil.
	release   *kube.Revision
	workloads []kube.Workload
	// services are those of type LoadBalancer.
	services              []kube.Service
	pools, advertisements []resource
	// seen has those too, and the rest of what kk applies.
	seen kube.Snapshot
}

// resource is an IPAddressPool or an L2Advertisement.
type resource struct {
	kube.Object
	Spec struct {
		Addresses, IPAddressPools             []string
		IPAddressPoolSelectors, NodeSelectors []struct{}
	}
}

// noOwnedPods leaves out the pods of workloads and jobs, so only static and bare ones are listed.
const noOwnedPods = "!pod-template-hash,!controller-revision-hash,!job-name"

func (m *MetalLB) lookAtCluster(ctx context.Context, master *runtime.Host) error {
	if m.s.Live == nil {
		return nil
	}
	var f found
	var g errgroup.Group
	g.Go(func() (err error) {
		f.release, err = m.s.API.LastRevision(ctx, master, "", releaseName)
		return err
	})
	g.Go(func() (err error) {
		f.workloads, err = kube.List[kube.Workload](ctx, m.s.API, master, "deployments,daemonsets,pods", "--all-namespaces", "--selector", noOwnedPods)
		return err
	})
	var builtIn, custom kube.Snapshot
	g.Go(func() (err error) {
		kinds := "services,namespaces"
		if m.hasPolicies() {
			kinds += ",validatingadmissionpolicies,validatingadmissionpolicybindings"
		}
		builtIn, err = m.s.API.Look(ctx, master, kinds, "--all-namespaces")
		return err
	})
	g.Go(func() (err error) {
		custom, err = m.s.API.Look(ctx, master, "ipaddresspools.metallb.io,l2advertisements.metallb.io", "--all-namespaces")
		if kube.UnknownKind(err) {
			return nil
		}
		return err
	})
	if err := g.Wait(); err != nil {
		return fmt.Errorf("cannot tell whether the cluster has a load balancer: %w", err)
	}
	f.seen = append(builtIn, custom...)
	var errs [3]error
	f.services, errs[0] = kube.Items[kube.Service](f.seen, "Service")
	f.pools, errs[1] = kube.Items[resource](f.seen, "IPAddressPool")
	f.advertisements, errs[2] = kube.Items[resource](f.seen, "L2Advertisement")
	f.services = slices.DeleteFunc(f.services, func(s kube.Service) bool { return s.Spec.Type != "LoadBalancer" })
	m.found = f
	return errors.Join(errs[:]...)
}

// host is what a node says about its network.
type host struct {
	// addresses have the lengths of their subnets.
	addresses []netip.Prefix
	// listeners are the ports that are open to others, by program.
	listeners map[string][]int
}

func (m *MetalLB) lookAtHost(ctx context.Context, h *runtime.Host) error {
	out, err := h.Run(ctx, remote.Command{Script: `ip -o address && ss -Hltnp`})
	m.hosts.Set(h, parseHost(string(out.Stdout)))
	return err
}

func parseHost(text string) host {
	h := host{listeners: map[string][]int{}}
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) < 4:
		case strings.HasPrefix(words[2], "inet"):
			if address, err := netip.ParsePrefix(words[3]); err == nil {
				h.addresses = append(h.addresses, address)
			}
		case words[0] == "LISTEN":
			local, err := netip.ParseAddrPort(strings.Replace(words[3], "*", "0.0.0.0", 1))
			if quoted := strings.Split(line, `"`); err == nil && len(quoted) > 1 && !local.Addr().IsLoopback() {
				h.listeners[quoted[1]] = append(h.listeners[quoted[1]], int(local.Port()))
			}
		}
	}
	return h
}
