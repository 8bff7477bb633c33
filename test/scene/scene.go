// Package scene makes up what a survey found, so that tests can
// start from any interrupted state without a host.
package scene

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

// Clean, Silent and Member are what a host can be. A member runs [golden.Versions].
var (
	Clean  = survey.Host{Seen: true, Wiped: true, Facts: runtime.Facts{Kernel: "6.1.0", Arch: "amd64"}}
	Silent = survey.Host{}
	Member = At(survey.Joined)
)

// At returns a host of the cluster sample on which kubeadm has run.
func At(phase survey.Phase) survey.Host {
	return survey.Host{
		Seen: true, Facts: Clean.Facts, CA: "ca", Kubernetes: []string{"/etc/kubernetes/kubelet.conf"},
		Record: survey.Record{Cluster: "sample", Phase: phase, Versions: golden.Versions, RanKubeadm: true},
	}
}

// With returns a changed copy of a host.
func With(h survey.Host, change func(*survey.Host)) survey.Host {
	change(&h)
	return h
}

// Scene is a request, and what its survey found.
type Scene struct {
	plan.Request
	Found survey.Found
	// Runtime has the file's hosts, which are never dialled.
	Runtime *runtime.Runtime
}

// New takes the file of [golden.Cluster], and its first hosts; the others are clean. If a control plane
// is a member, there is a live cluster that fits the file, with a Ready node for each host on which kubeadm has run.
func New(t testing.TB, sections string, hosts ...survey.Host) Scene {
	t.Helper()
	file := golden.Cluster(t, sections)
	s := Scene{
		Request: plan.Request{Spec: cluster.Spec{Cluster: *file}, Catalog: Catalog{golden.Versions}},
		Runtime: runtime.New(file, runtime.Options{WorkDir: t.TempDir()}),
	}
	live := &survey.Live{
		Version: golden.Versions.Kubernetes, Endpoint: s.EndpointName(), DNSDomain: file.Kubernetes.DNSDomain,
		PodCIDRs: file.Network.PodCIDRs, ServiceCIDRs: file.Network.ServiceCIDRs, StackedEtcd: s.EtcdKind().AsPods(),
	}
	byName := map[string]survey.Host{}
	for i, h := range file.Hosts {
		host := Clean
		if i < len(hosts) {
			host = hosts[i]
		}
		if byName[h.Name] = host; host.RanKubeadm || !host.Seen {
			live.Nodes = append(live.Nodes, Node(h, cmp.Or(host.Versions.Kubernetes, live.Version)))
		}
		if h.Has(config.RoleControlPlane) && host.Standing(file.Name) == survey.Member {
			live.Via = cmp.Or(live.Via, h.Name)
		}
	}
	if live.Via == "" {
		live = nil
	}
	s.Found = survey.NewFound(file.Name, byName, live)
	return s
}

// Planned returns the plan of create cluster.
func (s Scene) Planned(t testing.TB) plan.Cluster {
	t.Helper()
	want, err := plan.Create(s.Request, s.Found)
	expect.NoError(t, err)
	return want
}

// Undecided returns the file and the survey, with [golden.Versions].
func (s Scene) Undecided() plan.Cluster {
	want := plan.Undecided(s.Request, s.Found)
	want.Versions = golden.Versions
	return want
}

// Who says which hosts each task of a module would be given, as in "a: node1 node2; b: node3".
// It leaves out tasks that get none, and those that do not run on hosts.
func (s Scene) Who(t testing.TB, m pipeline.Module) string {
	t.Helper()
	var all []string
	for _, each := range m.Tasks {
		remote, ok := each.(task.RemoteTask)
		if !ok {
			continue
		}
		if names := s.given(t, remote, m.Limit); names != nil {
			all = append(all, remote.Name+": "+strings.Join(names, " "))
		}
	}
	return strings.Join(all, "; ")
}

func (s Scene) given(t testing.TB, remote task.RemoteTask, limit func(*runtime.Host) bool) (names []string) {
	hosts := s.Runtime.Hosts()
	if remote.Hosts != nil {
		var err error
		hosts, err = remote.Hosts(t.Context(), s.Runtime)
		expect.NoError(t, err)
	}
	for _, h := range hosts {
		if limit == nil || limit(h) {
			names = append(names, h.Name)
		}
	}
	return names
}

// Do carries out a module's task, on each host that it is given.
func (s Scene) Do(t testing.TB, m pipeline.Module, name string) error {
	t.Helper()
	var errs []error
	switch found := m.Tasks[slices.IndexFunc(m.Tasks, func(each task.Task) bool { return each.ID() == name })].(type) {
	case task.LocalTask:
		return action.Do(t.Context(), nil, action.Func(func(ctx context.Context, _ *runtime.Host) (action.Plan, error) { return found.Plan(ctx, s.Runtime) }))
	case task.RemoteTask:
		for _, host := range s.given(t, found, m.Limit) {
			errs = append(errs, action.Do(t.Context(), s.Runtime.Host(host), found.Action))
		}
	}
	return errors.Join(errs...)
}

// Node returns a Ready node for a host.
func Node(h config.Host, version string) kube.Node {
	var n kube.Node
	n.Kind, n.Metadata.Name, n.Status.NodeInfo.KubeletVersion = "Node", h.Name, version
	n.Status.Conditions = []kube.Condition{{Type: "Ready", Status: "True"}}
	n.Status.Addresses = append(n.Status.Addresses, struct{ Type, Address string }{"InternalIP", h.InternalAddress.String()})
	if h.Has(config.RoleControlPlane) {
		n.Metadata.Labels = map[string]string{kube.ControlPlaneRole: ""}
	}
	return n
}

// Catalog offers these releases, the last by default.
type Catalog []artifact.Versions

// Versions implements [plan.Catalog].
func (c Catalog) Versions(kubernetes string) (artifact.Versions, error) {
	for _, v := range slices.Backward(c) {
		if kubernetes == "" || kubernetes == v.Kubernetes {
			return v, nil
		}
	}
	return artifact.Versions{}, fmt.Errorf("the catalog lacks %s", kubernetes)
}

// Releases implements [plan.Catalog].
func (c Catalog) Releases() (all []config.Version) {
	for _, v := range c {
		release, _ := config.ParseVersion(v.Kubernetes) // a test's own
		all = append(all, release)
	}
	return all
}

// Release returns [golden.Versions] with another Kubernetes.
func Release(kubernetes string) artifact.Versions {
	v := golden.Versions
	v.Kubernetes = kubernetes
	return v
}
