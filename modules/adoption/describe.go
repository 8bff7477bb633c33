package adoption

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Description is a cluster in the terms of a Cluster file.
type Description struct {
	origin.Origin
	// Unmanaged names what keeps running and is never kk's, Unexpressed what no file can say,
	// and Replaced what a later run makes another. Each item is a sentence.
	Unmanaged, Unexpressed, Replaced []string

	Evidence
	// file has the flags and settings that are described even where they are kubeadm's defaults, so that it can be compared.
	file config.Cluster
	// first is the control plane that stands for all.
	first *Host
}

// Describe needs a control plane among the evidence.
func Describe(e Evidence, file config.Cluster) (*Description, error) {
	planes := e.controlPlanes()
	if len(planes) == 0 {
		return nil, refusal.New("List the cluster's control planes under roleGroups.control-plane. kk works only on clusters that kubeadm built.",
			"none of %s has kubeadm's manifest of an API server", namesOf(e.Hosts))
	}
	d := &Description{Evidence: e, file: file, first: planes[0]}
	d.Builder = origin.Kubeadm
	if slices.ContainsFunc(e.Hosts, func(h *Host) bool { return h.Found.KubeKey }) {
		d.Builder = origin.KubeKey
	}
	d.describeBasics()
	d.describeEndpoint()
	d.describeEtcd()
	d.describeComponents()
	d.describeNames()
	d.describeKubeletFlags()
	d.describeRegistry()
	d.describeServices()
	d.noteHosts()
	return d, d.describeConfigurations()
}

func (d *Description) unmanaged(format string, args ...any) {
	d.Unmanaged = append(d.Unmanaged, fmt.Sprintf(format, args...))
}

func (d *Description) unexpressed(format string, args ...any) {
	d.Unexpressed = append(d.Unexpressed, fmt.Sprintf(format, args...))
}

func (d *Description) replaced(format string, args ...any) {
	d.Replaced = append(d.Replaced, fmt.Sprintf(format, args...))
}

// number returns otherwise for a text that is none.
func number(text string, otherwise int) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return otherwise
}

func (d *Description) describeBasics() {
	api, controllers := d.first.Pod(apiServer), d.first.Pod(controllerManager)
	k, n := &d.Settings.Kubernetes, &d.Settings.Network
	d.Repository, k.Version = splitImage(api.Image)
	d.APIPort = number(api.flag("secure-port"), 6443)
	k.ClusterName = cmp.Or(controllers.flag("cluster-name"), "kubernetes")
	k.NodeMask = number(survey.NodeMask(controllers.Flags), 24)
	k.AutoRenewCerts = d.first.Renews
	n.Plugin, n.Pods, n.Services = config.PluginNone, controllers.flag("cluster-cidr"), api.flag("service-cluster-ip-range")
	if strings.Contains(n.Pods, ",") {
		k.NodeMaskIPv6 = number(controllers.flag("node-cidr-mask-size-ipv6"), 64)
	}
	if n.Pods == "" {
		d.unexpressed("Kubernetes gives the nodes no range for their pods. A cluster that is built from the file gets kk's default.")
	}
	if d.Live == nil {
		return
	}
	k.DisableKubeProxy = d.Live.Proxy == nil
	var stored struct {
		Gates map[string]bool `yaml:"featureGates"`
	}
	// The survey has read this text.
	_, _ = yaml.Unmarshal([]byte(d.Live.ClusterConfiguration), &stored), yaml.Unmarshal([]byte(d.Live.ClusterConfiguration), &d.Kubeadm)
	if len(stored.Gates) > 0 {
		d.unexpressed("kubeadm's own feature gates %s go back to their defaults.", strings.Join(slices.Sorted(maps.Keys(stored.Gates)), ", "))
	}
}

// describeServices is for what runs in the cluster.
func (d *Description) describeServices() {
	for _, n := range []struct{ workload, name string }{
		{"calico-node", "calico"}, {"kube-flannel-ds", "flannel"}, {"cilium", "cilium"}, {"kube-ovn-cni", "kubeovn"}, {"hybridnet-daemon", "hybridnet"}, {"weave-net", "weave"},
	} {
		if d.PodNetwork == "" && d.workload(n.workload) != nil {
			d.PodNetwork = n.name
		}
	}
	switch files := d.first.CNIFiles; {
	case d.PodNetwork != "" || len(files) == 0:
	case strings.Contains(files[0], "kubekeel"):
		d.PodNetwork = string(config.PluginBridge)
	default:
		d.PodNetwork = "that of " + files[0]
	}
	if d.PodNetwork != "" {
		d.unmanaged("The pod network, %s: upgrade it yourself. A new node gets it as any other would, and pulls its images.", d.PodNetwork)
	}
	if d.Live == nil {
		return
	}
	d.Settings.DNS.ClusterIP = d.systemAddress("coredns")
	if d.Settings.DNS.ClusterIP != "" && d.systemAddress("kube-dns") == "" {
		d.Settings.DNS.KeepKubeDNS = new(false)
	}
	if d.workload("coredns") != nil {
		d.replaced("CoreDNS and its cache become kk's with the first upgrade, at the same addresses. A Corefile with anything of your own stays.")
	}
	if d.workload("node-local-dns") != nil {
		d.unmanaged("The DNS cache node-local-dns.")
	}
	if d.first.Pod("kube-vip").Name != "" {
		d.unmanaged("kube-vip, with any Services that it serves. A new control plane gets kk's, which holds only the API's address.")
	}
}

func (d *Description) noteHosts() {
	if d.Builder == origin.KubeKey {
		d.replaced("KubeKey's programs, units, timers, haproxy and its block in /etc/hosts become kk's as each node is upgraded. Its lines in sysctl.conf and limits.conf stay.")
	}
	if packaged := d.those(func(h *Host) bool { return h.Packaged }); len(packaged) > 0 {
		d.replaced("The kubelet of %s is a package's. An upgrade puts kk's programs in /usr/local/bin and its unit in /etc, which no package replaces; remove the packages then.", namesOf(packaged))
	}
	if loose := d.those(func(h *Host) bool { return h.Packaged && !h.Held }); len(loose) > 0 {
		d.unmanaged("The packages of Kubernetes on %s, which are not held, so an OS update can swap the kubelet until the first upgrade. Hold them, as with apt-mark hold kubelet kubeadm kubectl.", namesOf(loose))
	}
	if renamed := d.those(func(h *Host) bool { return h.KubeletConfig != "" && !strings.EqualFold(h.Hostname, h.Name) }); len(renamed) > 0 {
		d.replaced("The host names of %s become those of their nodes, unless the file has system.skipConfigureOS.", namesOf(renamed))
	}
}
