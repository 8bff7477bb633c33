package status

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/release"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// soon is how near its end a certificate gets a warning, in days.
const soon = 30

// judgement is a Report as it is being made.
type judgement struct {
	*Check
	Report
	found vitals.Findings
}

// Report judges what the modules found.
func (c *Check) Report(rt *runtime.Runtime) Report {
	j := c.judge(rt)
	for _, f := range j.found.Problems() {
		j.Problems = append(j.Problems, f.String())
	}
	for _, f := range j.found {
		if f.Warning {
			j.Warnings = append(j.Warnings, f.String())
		}
	}
	j.Healthy = len(j.Problems) == 0
	return j.Report
}

func (c *Check) judge(rt *runtime.Runtime) *judgement {
	j := &judgement{Check: c, Report: Report{
		Cluster: c.want.Name, Problems: []string{}, Warnings: []string{}, Nodes: []Node{}, Etcd: []Member{}, Certificates: []certs.Certificate{}, DNS: []Workload{},
		LoadBalancer: Balancer{Type: c.want.LoadBalancer.Type, Workloads: []Workload{}, Pending: []string{}},
	}}
	j.judgeHosts(rt)
	j.judgeNodes(rt)
	j.judgeEtcd(rt)
	j.judgeCertificates(c.certificates.List(rt.Hosts()))
	if c.objects == nil {
		j.found.Add(vitals.Finding{Layer: vitals.API, Remedy: vitals.Mend}, "the API: %s", brief(c.apiErr))
		return j
	}
	j.judgeWorkloads()
	j.judgeBalancer()
	j.judgeRelease()
	return j
}

func (j *judgement) warn(format string, args ...any) {
	j.found.Add(vitals.Finding{Warning: true}, format, args...)
}

func (j *judgement) judgeHosts(rt *runtime.Runtime) {
	var unrecorded []string
	defer func() {
		if unrecorded != nil {
			j.warn("kk has no record on %s, so it can only look; kk adopt changes that, and restarts nothing", strings.Join(unrecorded, ", "))
		}
	}()
	for _, h := range rt.Hosts() {
		if j.want.IsUnrecorded(h) {
			unrecorded = append(unrecorded, h.Name)
		}
		absent := vitals.Finding{Layer: vitals.Reach, Host: h.Name}
		switch standing := j.Now.Host(h).Standing(j.want.Name); {
		case standing == survey.Unknown:
			absent.Remedy = "bring it back, or remove it with kk delete node"
			j.found.Add(absent, "%s does not answer over SSH", h.Name)
		case j.want.Joins(h.Host) && standing != survey.Member:
			if standing != survey.Other {
				absent.Remedy = vitals.Mend
			}
			j.found.Add(absent, "%s is not part of the cluster: it is %s", h.Name, standing)
		default:
			j.found = slices.Concat(j.found, j.hosts.Get(h), j.paths.Get(h))
			j.judgePlane(h)
		}
	}
}

// judgePlane is for the components that run. The host's vitals tell of the others.
func (j *judgement) judgePlane(h *runtime.Host) {
	p, table := j.planes.Get(h), j.tables.Get(h)
	if err := errors.Join(p.answers...); errors.Is(err, action.ErrNotYet) {
		j.found.Add(vitals.Finding{Layer: vitals.Manifests, Host: h.Name, Remedy: vitals.Mend, Lasting: true}, "%s has lost kubectl or %s", h.Name, kube.AdminConf)
		return
	}
	for i, answer := range p.answers {
		component := process.Process{Name: cluster.Components[i]}
		f := vitals.Finding{Layer: vitals.LayerOf(component), Host: h.Name, Remedy: "kk create cluster --dry-run shows what has changed; its log is in /var/log/pods there"}
		switch unready := j.isUnready(component.Name + "-" + h.Name); {
		case !table.Runs(component):
		case answer != nil:
			j.found.Add(f, "%s on %s is not healthy: %s", component.Name, h.Name, brief(answer))
		case unready && component.Name == "kube-apiserver" && p.probes != nil:
			j.found.Add(f, "%s on %s is not Ready, since it turns away the kubelet's probes", component.Name, h.Name)
		case unready && table.Age(component) > staticpod.StartTime && table.Age(process.Kubelet) > staticpod.StartTime:
			j.found.Add(f, "%s on %s is not Ready", component.Name, h.Name)
		}
	}
}

func (j *judgement) isUnready(pod string) bool {
	return j.objects != nil && slices.ContainsFunc(j.objects.planes, func(p kube.PodStatus) bool { return p.Metadata.Name == pod && !p.IsReady() })
}

func (j *judgement) judgeNodes(rt *runtime.Runtime) {
	var live kube.NodeList
	if j.objects != nil {
		live = j.objects.nodes
	}
	for _, h := range rt.Role(config.RoleKubernetes) {
		roles := slices.DeleteFunc([]string{config.RoleControlPlane, config.RoleWorker}, func(role string) bool { return !h.Has(role) })
		node := live.Named(h.Name)
		if node == nil && j.objects != nil && j.Now.IsMember(h) {
			j.found.Add(vitals.Finding{Layer: vitals.Nodes, Host: h.Name, Remedy: vitals.Mend}, "the cluster has no node %s", h.Name)
		}
		j.addNode(Node{Name: h.Name, Roles: roles, Reachable: j.want.Answers(h)}, node)
	}
	for _, node := range live {
		if rt.Host(node.Metadata.Name) == nil {
			j.warn("node %s is not in the file", node.Metadata.Name)
			j.addNode(Node{Name: node.Metadata.Name, Roles: []string{}}, &node)
		}
	}
	var versions []string
	for _, n := range j.Nodes {
		if n.Kubelet != "" && !slices.Contains(versions, n.Kubelet) {
			versions = append(versions, n.Kubelet)
		}
	}
	if len(versions) > 1 {
		j.warn("the kubelets run %s; kk upgrade finishes an upgrade", strings.Join(versions, " and "))
	}
}

func (j *judgement) addNode(n Node, live *kube.Node) {
	if live != nil {
		err := live.Ready()
		if err != nil {
			j.found.Add(vitals.Finding{Layer: vitals.Nodes, Host: n.Name, Subject: needsPods, Remedy: "see journalctl -u kubelet there"}, "%v", err)
		}
		for _, c := range live.Pressures() {
			j.found.Add(vitals.Finding{Layer: vitals.Settings, Host: n.Name, Remedy: "make room there"}, "%s evicts pods: %s", n.Name, c.Message)
		}
		n.Ready, n.Cordoned = err == nil, live.Spec.Unschedulable
		n.Kubelet, n.Runtime = live.Status.NodeInfo.KubeletVersion, live.Status.NodeInfo.ContainerRuntimeVersion
	}
	j.Nodes = append(j.Nodes, n)
}

// needsPods marks a finding that is to be expected until the user has brought a pod network.
const needsPods = "pods"

// judgeRelease goes by the first node; nodes that differ get a warning of their own.
func (j *judgement) judgeRelease() {
	var mode config.ProxyMode
	if proxy := j.objects.proxy; proxy != nil {
		mode = survey.ProxyModeIn(proxy.Data["config.conf"])
	}
	if len(j.Nodes) == 0 {
		return
	}
	if running, err := cluster.Release(j.Nodes[0].Kubelet); err == nil {
		for _, text := range release.Warnings(running, mode, time.Now()) {
			j.warn("%s", strings.ReplaceAll(text, "\n  ", ". "))
		}
	}
}

func (j *judgement) judgeEtcd(rt *runtime.Runtime) {
	switch {
	case len(j.members) > 0:
	case j.want.AsAdopted && !j.want.ManagesEtcd():
		j.warn("the control planes have no etcdctl before the first upgrade, so the external etcd is judged only by the API servers")
	default:
		j.found.Add(vitals.Finding{Layer: vitals.Etcd, Remedy: "bring its members back, or run kk etcd restore"}, "etcd: %s", brief(j.etcdErr))
	}
	for _, m := range j.members {
		member := Member{Name: m.String(), Healthy: m.Problem == ""}
		if !member.Healthy {
			// One that the file does not list is no host of this run's.
			f := vitals.Finding{Layer: vitals.Etcd, Host: member.Name, Remedy: "bring it back, or remove it with kk delete node"}
			for _, h := range rt.Hosts() {
				if own := j.members.Of(j.want.Spec, h.Host); own != nil && own.ID == m.ID {
					f.Host = h.Name
				}
			}
			j.found.Add(f, "etcd member %s: %s", m, m.Problem)
		}
		for _, status := range j.statuses {
			if status.ID == m.ID {
				member.Leader, member.Version, member.Bytes = status.Leader, status.Version, status.Bytes
			}
		}
		j.Etcd = append(j.Etcd, member)
	}
}

func (j *judgement) judgeCertificates(all []certs.Certificate) {
	for _, c := range all {
		switch last := len(j.Certificates) - 1; {
		case c.Cosmetic():
		case last < 0 || j.Certificates[last].Host != c.Host:
			j.Certificates = append(j.Certificates, c)
		case c.Expires.Before(j.Certificates[last].Expires):
			j.Certificates[last] = c
		}
	}
	for _, c := range j.Certificates {
		if c.Expired {
			j.found.Add(vitals.Finding{Layer: vitals.Certificates, Host: c.Host, Remedy: "run kk certs renew", Lasting: true}, "%s on %s has expired", c.Path, c.Host)
		} else if c.DaysLeft < soon {
			j.warn("%s on %s has %d days left; run kk certs renew", c.Path, c.Host, c.DaysLeft)
		}
	}
}

func (j *judgement) judgeWorkloads() {
	expect := func(r kube.Ref, remedy string) (Workload, bool) {
		w := j.objects.workload(r)
		if w == nil {
			j.found.Add(vitals.Finding{Layer: vitals.Objects, Remedy: remedy}, "%s is not deployed", r.Name)
			return Workload{}, false
		}
		return j.workload(*w), true
	}
	names := []kube.Ref{kube.Deployments.In(kube.SystemNamespace).Named("coredns")}
	if j.want.Kubernetes.NodeLocalDNS {
		names = append(names, kube.DaemonSets.In(kube.SystemNamespace).Named("nodelocaldns"))
	}
	for _, r := range names {
		if w, exists := expect(r, "run kk deploy dns"); exists {
			j.DNS = append(j.DNS, w)
		}
	}
	hasKubeadms := j.want.AsAdopted && j.objects.address(kube.SystemNamespace, "kube-dns").IsValid()
	if !j.objects.address(kube.SystemNamespace, "coredns").IsValid() && j.want.HasControlPlane() && !hasKubeadms {
		j.found.Add(vitals.Finding{Layer: vitals.Objects, Remedy: "run kk deploy dns"}, "the Service kube-system/coredns is missing")
	}
	others := j.want.PodNetwork().Workloads
	if !j.want.Kubernetes.DisableKubeProxy {
		others = append(slices.Clone(others), kube.Proxy)
	}
	for _, r := range others {
		expect(r, vitals.Mend)
	}
}

func (j *judgement) judgeBalancer() {
	b := &j.LoadBalancer
	for _, w := range j.objects.workloads {
		if cmp.Or(w.Metadata.Labels["app.kubernetes.io/name"], w.Metadata.Labels["app"]) == "metallb" {
			b.Workloads = append(b.Workloads, j.workload(w))
		}
	}
	if b.Type == config.LoadBalancerMetalLB && len(b.Workloads) == 0 {
		j.warn("the file asks for MetalLB, and the cluster has none; kk deploy metallb installs it, or says why not")
	}
	for _, s := range j.objects.services {
		if s.Spec.Type != "LoadBalancer" {
			continue
		}
		if b.Services++; len(s.Status.LoadBalancer.Ingress) == 0 {
			b.Pending = append(b.Pending, s.Metadata.Namespace+"/"+s.Metadata.Name)
		}
	}
	if len(b.Pending) > 0 && b.Type != config.LoadBalancerNone {
		j.found.Add(vitals.Finding{Layer: vitals.Services, Remedy: "kubectl describe service says why"}, "these Services have no address: %s", strings.Join(b.Pending, ", "))
	}
}

func (j *judgement) workload(w kube.Workload) Workload {
	if err := w.RolledOut(0); err != nil {
		j.found.Add(vitals.Finding{Layer: vitals.Workloads, Subject: needsPods, Remedy: "see kubectl describe pods --namespace " + w.Metadata.Namespace}, "%v", err)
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
