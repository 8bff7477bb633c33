package dns

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

var (
	configMaps     = kube.ConfigMaps.In(kube.SystemNamespace)
	coreConfigMap  = configMaps.Named("coredns")
	cacheConfigMap = configMaps.Named("nodelocaldns")
	coreService    = kube.Services.In(kube.SystemNamespace).Named("coredns")
	aliasService   = kube.Services.In(kube.SystemNamespace).Named("kube-dns")
	coreDeployment = kube.Deployments.In(kube.SystemNamespace).Named("coredns")
	cacheDaemonSet = kube.DaemonSets.In(kube.SystemNamespace).Named("nodelocaldns")
)

// aliasOffset is where in the service network kubeadm puts kube-dns.
const aliasOffset = 10

// object is any one of the above.
type object struct {
	kube.ConfigMap
	Spec struct {
		ClusterIP string
		Replicas  int
	}
}

// objects are those that exist.
type objects map[kube.Ref]object

func (o objects) has(name kube.Ref) bool {
	_, ok := o[name]
	return ok
}

// address is zero for a Service that is missing or headless.
func (o objects) address(service kube.Ref) netip.Addr {
	addr, _ := netip.ParseAddr(o[service].Spec.ClusterIP)
	return addr
}

func (o objects) madeByKK(name kube.Ref) bool {
	return o[name].Metadata.Labels["app.kubernetes.io/managed-by"] == "kubekeel"
}

func (d *DNS) lookAtCluster(ctx context.Context, master *runtime.Host) error {
	d.objects = objects{}
	if d.want.Live == nil {
		return nil
	}
	all := []kube.Ref{coreService, aliasService, coreConfigMap, cacheConfigMap, coreDeployment, cacheDaemonSet}
	found, err := kube.List[object](ctx, d.api.On(master), all...)
	for _, o := range found {
		name := strings.ToLower(o.Kind) + "/" + o.Metadata.Name
		d.objects[all[slices.IndexFunc(all, func(r kube.Ref) bool { return r.String() == name })]] = o
	}
	return err
}

// ownsService is false for one that somebody else may have made, whose ports and selector stay.
func (d *DNS) ownsService() bool { return !d.objects.has(coreService) || !d.want.Foreign }

func (d *DNS) aliasHoldsAddress() bool { return d.objects.address(aliasService) == d.address }

func (d *DNS) lacksAlias() bool { return !d.objects.has(aliasService) || d.aliasHoldsAddress() }

func (d *DNS) ownsAlias() bool {
	isWanted := d.want.DNS.KeepKubeDNSService && d.address != d.want.ServiceAddress(aliasOffset)
	isOurs := !d.want.Foreign && d.objects.address(aliasService) == d.want.ServiceAddress(aliasOffset)
	return isWanted && (d.lacksAlias() || isOurs)
}

func (d *DNS) service(*runtime.Host) kube.Apply {
	return d.newService("coredns", d.address, !d.objects.has(coreService))
}

func (d *DNS) alias(*runtime.Host) kube.Apply {
	return d.newService("kube-dns", d.want.ServiceAddress(aliasOffset), d.lacksAlias())
}

func (d *DNS) newService(name string, address netip.Addr, missing bool) kube.Apply {
	data := struct {
		Name    string
		Address netip.Addr
	}{name, address}
	return kube.Apply{API: d.api, Manifest: kube.Manifest(name+"-svc.yaml", templates.DNSService, data), Missing: missing}
}

// othersDeployment is true where CoreDNS's image and pods are not kk's to choose.
func (d *DNS) othersDeployment() bool {
	return d.want.Foreign && d.objects.has(coreDeployment) && !d.objects.madeByKK(coreDeployment)
}

func (d *DNS) touchesDeployment() bool { return !d.othersDeployment() || d.coreConfig.stamp() != "" }

func (d *DNS) deployment(*runtime.Host) kube.Apply {
	data := struct {
		Image, Stamp string
		Replicas     int
	}{
		Image: d.want.Registry.Rename(d.want.Versions.CoreDNSImage()),
		Stamp: d.coreConfig.stamp(),
		// Whoever scaled it up knows better.
		Replicas: max(min(2, len(d.want.HostsWith(config.RoleKubernetes))), d.objects[coreDeployment].Spec.Replicas),
	}
	template := templates.CoreDNS
	if d.othersDeployment() {
		template = templates.CoreDNSRestart
	}
	return kube.Apply{API: d.api, Manifest: kube.Manifest("coredns.yaml", template, data), Missing: !d.objects.has(coreDeployment)}
}

func (d *DNS) daemonSet(*runtime.Host) kube.Apply {
	data := struct {
		Image, Stamp string
		Address      netip.Addr
		SELinux      bool
	}{d.want.Registry.Rename(d.want.Versions.NodeCacheImage()), d.cacheConfig.stamp(), cluster.CacheAddress, d.want.KeepsSELinux()}
	return kube.Apply{API: d.api, Manifest: kube.Manifest("nodelocaldns.yaml", templates.NodeLocalDNS, data), Missing: !d.objects.has(cacheDaemonSet)}
}

// planBudget leaves the pods to a budget of the user's, since a pod that has two cannot be evicted.
func (d *DNS) planBudget(ctx context.Context, master *runtime.Host) (action.Plan, error) {
	budget := kube.Apply{API: d.api, Manifest: kube.Manifest("coredns-budget.yaml", templates.CoreDNSBudget, nil), Missing: d.want.Live == nil}
	if d.want.Live == nil {
		return budget.Plan(ctx, master)
	}
	all, err := kube.List[nodes.Budget](ctx, d.api.On(master), kube.Budgets.In(kube.SystemNamespace))
	isUsers := func(b nodes.Budget) bool {
		return b.Metadata.Labels["app.kubernetes.io/managed-by"] != "kubekeel" && b.Selects(map[string]string{"k8s-app": "kube-dns"})
	}
	if err != nil || d.othersDeployment() || slices.ContainsFunc(all, isUsers) {
		return action.Plan{}, err
	}
	return budget.Plan(ctx, master)
}
