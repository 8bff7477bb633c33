package metallb

import (
	"context"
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
}

const ownKinds = "metallb.io/v1beta1"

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
	if m.want.Live == nil {
		return nil
	}
	var f found
	var g errgroup.Group
	c := m.api.On(master)
	g.Go(func() (err error) {
		f.release, err = c.LastRevision(ctx, "", releaseName)
		return err
	})
	g.Go(func() (err error) {
		f.workloads, err = kube.List[kube.Workload](ctx, c, kube.Deployments, kube.DaemonSets, kube.Pods.Labelled(noOwnedPods))
		return err
	})
	g.Go(func() (err error) {
		f.services, err = kube.List[kube.Service](ctx, c, kube.Services)
		return err
	})
	g.Go(func() (err error) {
		f.pools, err = kube.List[resource](ctx, c, kube.Ref{GroupVersion: ownKinds, Plural: "ipaddresspools"})
		return err
	})
	g.Go(func() (err error) {
		f.advertisements, err = kube.List[resource](ctx, c, kube.Ref{GroupVersion: ownKinds, Plural: "l2advertisements"})
		return err
	})
	if err := g.Wait(); err != nil {
		return fmt.Errorf("cannot tell whether the cluster has a load balancer: %w", err)
	}
	f.services = slices.DeleteFunc(f.services, func(s kube.Service) bool { return s.Spec.Type != "LoadBalancer" })
	m.found = f
	return nil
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
