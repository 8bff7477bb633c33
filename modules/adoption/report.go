package adoption

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Report says what was found, and what becomes of it.
func (d *Description) Report() string {
	s := d.Settings
	etcd := map[config.EtcdType]string{config.EtcdKubeKey: "a service on " + namesOf(d.etcdHosts()), config.EtcdKubeadm: "kubeadm's", config.EtcdExternal: "external"}[s.Etcd.Type]
	found := []string{
		fmt.Sprintf("Kubernetes %s, built by %s, with the control plane on %s.", s.Kubernetes.Version, d.Builder, namesOf(d.controlPlanes())),
		fmt.Sprintf("etcd is %s. The API is %s:%d. kube-proxy's mode is %s.", etcd, cmp.Or(s.Endpoint.Domain, d.Server), s.Endpoint.Port, cmp.Or(s.Kubernetes.ProxyMode, "none")),
		fmt.Sprintf("Pods are in %s, and Services in %s.", cmp.Or(s.Network.Pods, "the pod network's own range"), s.Network.Services),
	}
	return strings.TrimSuffix(section("kk found:", found)+
		section("These keep running, and kk does not manage them:", d.Unmanaged)+
		section("Later runs will replace:", d.Replaced)+
		section("What no Cluster file can say:", d.Unexpressed), "\n")
}

func section(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return title + "\n  - " + strings.Join(items, "\n  - ") + "\n"
}
