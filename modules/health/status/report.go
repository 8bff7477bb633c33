package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/release"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Report is the cluster's health, as kk status prints it.
type Report struct {
	Cluster string `json:"cluster"`
	// Healthy says that there are no Problems.
	Healthy  bool     `json:"healthy"`
	Problems []string `json:"problems"`
	Warnings []string `json:"warnings"`
	Nodes    []Node   `json:"nodes"`
	Etcd     []Member `json:"etcd"`
	// Certificates holds the one that ends first on each host.
	Certificates []certs.Certificate `json:"certificates"`
	DNS          []Workload          `json:"dns"`
	LoadBalancer Balancer            `json:"loadBalancer"`
}

// Node is a node of the file, of the cluster, or of both.
type Node struct {
	Name      string   `json:"name"`
	Roles     []string `json:"roles"`
	Reachable bool     `json:"reachable"`
	Ready     bool     `json:"ready"`
	Cordoned  bool     `json:"cordoned"`
	Kubelet   string   `json:"kubelet"`
	Runtime   string   `json:"runtime"`
}

// Member is a member of etcd.
type Member struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Leader  bool   `json:"leader"`
	Version string `json:"version"`
	Bytes   int64  `json:"bytes"`
}

// Workload is a Deployment or a DaemonSet.
type Workload struct {
	Name   string `json:"name"`
	Ready  int    `json:"ready"`
	Wanted int    `json:"wanted"`
	Image  string `json:"image"`
}

// Balancer is what gives Services of type LoadBalancer their addresses.
type Balancer struct {
	Type      config.LoadBalancerType `json:"type"`
	Workloads []Workload              `json:"workloads"`
	Services  int                     `json:"services"`
	// Pending names the Services that have no address.
	Pending []string `json:"pending"`
}

// soon is how near its end a certificate gets a warning, in days.
const soon = 30

// Report judges what the modules found.
func (c *Check) Report(rt *runtime.Runtime) Report {
	r := Report{
		Cluster: c.want.Name, Problems: []string{}, Warnings: []string{}, Nodes: []Node{}, Etcd: []Member{}, Certificates: []certs.Certificate{}, DNS: []Workload{},
		LoadBalancer: Balancer{Type: c.want.LoadBalancer.Type, Workloads: []Workload{}, Pending: []string{}},
	}
	c.judgeHosts(&r, rt)
	c.judgeNodes(&r, rt)
	c.judgeEtcd(&r)
	r.judgeCertificates(c.certificates.List(rt.Hosts()))
	if c.objects != nil {
		r.judgeDNS(c.objects.workloads, c.want.Kubernetes.NodeLocalDNS)
		r.judgeBalancer(*c.objects)
		r.judgeRelease(c.objects.proxy)
	}
	r.Healthy = len(r.Problems) == 0
	return r
}

func (r *Report) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (c *Check) judgeHosts(r *Report, rt *runtime.Runtime) {
	for _, h := range rt.Hosts() {
		switch standing := c.want.Found.Standing(h.Name); {
		case standing == survey.Unknown:
			r.problem("%s does not answer over SSH", h.Name)
		case c.want.Joins(h.Host) && standing != survey.Member:
			r.problem("%s is not part of the cluster: it is %s", h.Name, standing)
		case c.serving.Get(h) != nil:
			r.problem("the control plane on %s: %s", h.Name, brief(c.serving.Get(h)))
		}
	}
	if c.objects == nil {
		r.problem("the API: %s", brief(c.apiErr))
	}
}

func (c *Check) judgeNodes(r *Report, rt *runtime.Runtime) {
	var live survey.Live
	if c.objects != nil {
		live.Nodes = c.objects.nodes
	}
	for _, h := range rt.Role(config.RoleKubernetes) {
		roles := slices.DeleteFunc([]string{config.RoleControlPlane, config.RoleWorker}, func(role string) bool { return !h.Has(role) })
		node := live.Node(h.Name)
		if node == nil && c.objects != nil && c.want.WasMember(h) {
			r.problem("the cluster has no node %s", h.Name)
		}
		r.addNode(Node{Name: h.Name, Roles: roles, Reachable: c.want.Answers(h)}, node)
	}
	for _, node := range live.Nodes {
		if rt.Host(node.Metadata.Name) == nil {
			r.warn("node %s is not in the file", node.Metadata.Name)
			r.addNode(Node{Name: node.Metadata.Name, Roles: []string{}}, &node)
		}
	}
	var versions []string
	for _, n := range r.Nodes {
		if n.Kubelet != "" && !slices.Contains(versions, n.Kubelet) {
			versions = append(versions, n.Kubelet)
		}
	}
	if len(versions) > 1 {
		r.warn("the kubelets run %s; kk upgrade finishes an upgrade", strings.Join(versions, " and "))
	}
}

// judgeRelease goes by the first node; nodes that differ get a warning of their own.
func (r *Report) judgeRelease(proxy *kube.ConfigMap) {
	var mode config.ProxyMode
	if proxy != nil {
		mode = survey.ProxyModeIn(proxy.Data["config.conf"])
	}
	if len(r.Nodes) == 0 {
		return
	}
	if running, err := cluster.Release(r.Nodes[0].Kubelet); err == nil {
		for _, text := range release.Warnings(running, mode, time.Now()) {
			r.warn("%s", strings.ReplaceAll(text, "\n  ", ". "))
		}
	}
}

func (r *Report) addNode(n Node, live *kube.Node) {
	if live != nil {
		err := live.Ready()
		if err != nil {
			r.problem("%v", err)
		}
		n.Ready, n.Cordoned = err == nil, live.Spec.Unschedulable
		n.Kubelet, n.Runtime = live.Status.NodeInfo.KubeletVersion, live.Status.NodeInfo.ContainerRuntimeVersion
	}
	r.Nodes = append(r.Nodes, n)
}

func (c *Check) judgeEtcd(r *Report) {
	if len(c.members) == 0 {
		r.problem("etcd: %s", brief(c.etcdErr))
	}
	for _, m := range c.members {
		member := Member{Name: m.String(), Healthy: m.Problem == ""}
		if !member.Healthy {
			r.problem("etcd member %s: %s", m, m.Problem)
		}
		for _, status := range c.statuses {
			if status.ID == m.ID {
				member.Leader, member.Version, member.Bytes = status.Leader, status.Version, status.Bytes
			}
		}
		r.Etcd = append(r.Etcd, member)
	}
}

func (r *Report) judgeCertificates(all []certs.Certificate) {
	for _, c := range all {
		switch last := len(r.Certificates) - 1; {
		case c.Cosmetic():
		case last < 0 || r.Certificates[last].Host != c.Host:
			r.Certificates = append(r.Certificates, c)
		case c.Expires.Before(r.Certificates[last].Expires):
			r.Certificates[last] = c
		}
	}
	for _, c := range r.Certificates {
		if c.Expired {
			r.problem("%s on %s has expired; run kk certs renew", c.Path, c.Host)
		} else if c.DaysLeft < soon {
			r.warn("%s on %s has %d days left; run kk certs renew", c.Path, c.Host, c.DaysLeft)
		}
	}
}

func (r *Report) judgeDNS(all []kube.Workload, cache bool) {
	names := []string{"coredns"}
	if cache {
		names = append(names, "nodelocaldns")
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(w kube.Workload) bool { return w.Metadata.Namespace == "kube-system" && w.Metadata.Name == name })
		if i < 0 {
			r.problem("%s is not deployed; run kk deploy dns", name)
			continue
		}
		r.DNS = append(r.DNS, r.workload(all[i]))
	}
}

func (r *Report) judgeBalancer(o objects) {
	b := &r.LoadBalancer
	for _, w := range o.workloads {
		if cmp.Or(w.Metadata.Labels["app.kubernetes.io/name"], w.Metadata.Labels["app"]) == "metallb" {
			b.Workloads = append(b.Workloads, r.workload(w))
		}
	}
	if b.Type == config.LoadBalancerMetalLB && len(b.Workloads) == 0 {
		r.warn("the file asks for MetalLB, and the cluster has none; kk deploy metallb installs it, or says why not")
	}
	for _, s := range o.services {
		if s.Spec.Type != "LoadBalancer" {
			continue
		}
		if b.Services++; len(s.Status.LoadBalancer.Ingress) == 0 {
			b.Pending = append(b.Pending, s.Metadata.Namespace+"/"+s.Metadata.Name)
		}
	}
	if len(b.Pending) > 0 && b.Type != config.LoadBalancerNone {
		r.problem("these Services have no address: %s", strings.Join(b.Pending, ", "))
	}
}

func (r *Report) workload(w kube.Workload) Workload {
	if err := w.RolledOut(0); err != nil {
		r.problem("%v", err)
	}
	short := Workload{Name: w.Metadata.Name, Ready: w.Status.AvailableReplicas, Wanted: w.Spec.Replicas}
	if w.Kind == "DaemonSet" {
		short.Ready, short.Wanted = w.Status.NumberReady, w.Status.DesiredNumberScheduled
	}
	if containers := w.Containers(); len(containers) > 0 {
		short.Image = containers[0].Image
	}
	return short
}
