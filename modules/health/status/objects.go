package status

import (
	"context"
	"net/netip"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/modules/kube"
)

// objects are what the API has said.
type objects struct {
	nodes     kube.NodeList
	workloads []kube.Workload
	services  []kube.Service
	// planes are the static pods of the control planes, as their kubelets report them.
	planes []kube.PodStatus
	// nameServers are the pods behind CoreDNS's Services.
	nameServers []endpointSlice
	// restricted are the namespaces that have a NetworkPolicy.
	restricted []string
	// proxy is nil in a cluster without kube-proxy.
	proxy *kube.ConfigMap
}

func readObjects(ctx context.Context, api kube.Client) (*objects, error) {
	var o objects
	var g errgroup.Group
	g.Go(func() (err error) {
		o.nodes, err = api.Nodes(ctx)
		return err
	})
	g.Go(func() (err error) {
		o.workloads, err = kube.List[kube.Workload](ctx, api, kube.Deployments, kube.DaemonSets)
		return err
	})
	g.Go(func() (err error) {
		o.services, err = kube.List[kube.Service](ctx, api, kube.Services)
		return err
	})
	g.Go(func() (err error) {
		o.planes, err = kube.List[kube.PodStatus](ctx, api, kube.Pods.In(kube.SystemNamespace).Labelled("tier=control-plane"))
		return err
	})
	g.Go(func() (err error) {
		o.nameServers, err = kube.List[endpointSlice](ctx, api, endpointSlices.Labelled("kubernetes.io/service-name in (coredns,kube-dns)"))
		return err
	})
	g.Go(func() error {
		policies, err := kube.List[kube.Object](ctx, api, kube.Ref{GroupVersion: "networking.k8s.io/v1", Plural: "networkpolicies"})
		for _, p := range policies {
			o.restricted = append(o.restricted, p.Metadata.Namespace)
		}
		return err
	})
	g.Go(func() (err error) {
		o.proxy, err = kube.Get[kube.ConfigMap](ctx, api, kube.ProxyConfig)
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return &o, nil
}

// address is zero for a Service that is absent.
func (o *objects) address(namespace, name string) (address netip.Addr) {
	for _, s := range o.services {
		if s.Metadata.Namespace == namespace && s.Metadata.Name == name {
			address, _ = netip.ParseAddr(s.Spec.ClusterIP) // a headless one has none
		}
	}
	return address
}

// workload returns nil for one that is absent.
func (o *objects) workload(r kube.Ref) *kube.Workload {
	for i, w := range o.workloads {
		if w.Metadata.Namespace == r.Namespace && w.Metadata.Name == r.Name {
			return &o.workloads[i]
		}
	}
	return nil
}
