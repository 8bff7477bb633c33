package dns

import (
	"context"
	"net/netip"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	coreService    = "service/coredns"
	aliasService   = "service/kube-dns"
	coreConfigMap  = "configmap/coredns"
	cacheConfigMap = "configmap/nodelocaldns"
	coreDeployment = "deployment/coredns"
	cacheDaemonSet = "daemonset/nodelocaldns"

	// aliasOffset is where in the service network kubeadm puts kube-dns.
	aliasOffset = 10
)

// object is any one of the above.
type object struct {
	kube.ConfigMap
	Spec struct {
		ClusterIP string
		Replicas  int
	}
}

// objects are those that exist, by kind/name.
type objects map[string]object

func (o objects) has(name string) bool {
	_, ok := o[name]
	return ok
}

// address is zero for a Service that is missing or headless.
func (o objects) address(service string) netip.Addr {
	addr, _ := netip.ParseAddr(o[service].Spec.ClusterIP)
	return addr
}

func (o objects) madeByKK(name string) bool {
	return o[name].Metadata.Labels["app.kubernetes.io/managed-by"] == "kubekeel"
}

func (d *DNS) lookAtCluster(ctx context.Context, master *runtime.Host) (err error) {
	d.objects = objects{}
	if d.s.Live == nil {
		return nil
	}
	d.seen, err = d.s.API.Look(ctx, master, "--namespace", namespace,
		coreService, aliasService, coreConfigMap, cacheConfigMap, coreDeployment, cacheDaemonSet,
		"serviceaccount/coredns", "clusterrole/system:coredns", "clusterrolebinding/system:coredns")
	if err != nil {
		return err
	}
	found, err := kube.Items[object](d.seen)
	for _, o := range found {
		d.objects[strings.ToLower(o.Kind)+"/"+o.Metadata.Name] = o
	}
	return err
}

func (d *DNS) lacksService() bool { return !d.objects.has(coreService) }

func (d *DNS) aliasHoldsAddress() bool { return d.objects.address(aliasService) == d.address }

func (d *DNS) lacksAlias() bool {
	return d.s.DNS.KeepKubeDNSService && d.address != d.s.ServiceAddress(aliasOffset) && (!d.objects.has(aliasService) || d.aliasHoldsAddress())
}

func (d *DNS) service(*runtime.Host) kube.Apply { return d.newService("coredns", d.address) }

func (d *DNS) alias(*runtime.Host) kube.Apply {
	return d.newService("kube-dns", d.s.ServiceAddress(aliasOffset))
}

func (d *DNS) newService(name string, address netip.Addr) kube.Apply {
	data := struct {
		Name    string
		Address netip.Addr
	}{name, address}
	return kube.Apply{API: d.s.API, Manifest: kube.Manifest(name+"-svc.yaml", templates.DNSService, data), Missing: true}
}

// othersDeployment is true where CoreDNS's image and pods are not kk's to choose.
func (d *DNS) othersDeployment() bool {
	return d.s.Foreign && d.objects.has(coreDeployment) && !d.objects.madeByKK(coreDeployment)
}

func (d *DNS) touchesDeployment() bool { return !d.othersDeployment() || d.coreConfig.stamp() != "" }

func (d *DNS) deployment(*runtime.Host) kube.Apply {
	data := struct {
		Image, Stamp string
		Replicas     int
	}{
		Image: d.s.Registry.Rename(d.s.Versions.CoreDNSImage()),
		Stamp: d.coreConfig.stamp(),
		// Whoever scaled it up knows better.
		Replicas: max(min(2, len(d.s.HostsWith(config.RoleKubernetes))), d.objects[coreDeployment].Spec.Replicas),
	}
	template := templates.CoreDNS
	if d.othersDeployment() {
		template = templates.CoreDNSRestart
	}
	return kube.Apply{API: d.s.API, Manifest: kube.Manifest("coredns.yaml", template, data), Missing: !d.objects.has(coreDeployment), Seen: d.seen}
}

func (d *DNS) daemonSet(*runtime.Host) kube.Apply {
	data := struct {
		Image, Stamp string
		Address      netip.Addr
	}{d.s.Registry.Rename(d.s.Versions.NodeCacheImage()), d.cacheConfig.stamp(), cluster.CacheAddress}
	return kube.Apply{API: d.s.API, Manifest: kube.Manifest("nodelocaldns.yaml", templates.NodeLocalDNS, data), Missing: !d.objects.has(cacheDaemonSet), Seen: d.seen}
}
