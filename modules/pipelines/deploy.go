package pipelines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Deploy runs the named parts of an installation, or all, on any kubeadm cluster.
// It never touches the pod network, which a file that names none takes to be Calico.
func Deploy(names []string) Command {
	return func(r Request) (*operation.Operation, error) {
		if err := refuseUnknown(names, r.Addons); err != nil {
			return nil, err
		}
		chosen := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
		r.Addons = slices.DeleteFunc(slices.Clone(r.Addons), func(a config.Addon) bool { return !chosen(a.Name) })
		r.Parts = slices.DeleteFunc([]artifact.Part{artifact.DNS, artifact.MetalLB}, func(p artifact.Part) bool { return !chosen(string(p)) })
		if len(r.Addons) > 0 {
			r.Parts = append(r.Parts, artifact.Addons)
		}
		q := inquire(r)
		want := q.undecided()
		return &operation.Operation{
			Name: "deploy", SkipUnreachable: true,
			Survey: []step{q.hosts(plan.AnyKubeadm), q.anyCluster, planInto(q, &want, plan.Deploy)},
			Graph:  func() *operation.Graph { return q.site(want).deploy() },
		}, nil
	}
}

func (s *site) deploy() *operation.Graph {
	s.roll.Wary = true
	pods := s.Change(s.images.Rest())
	var checks []operation.Check
	changes := []operation.Change{pods}
	if slices.Contains(s.want.Parts, artifact.DNS) {
		checks = append(checks, s.Check(s.dns.Check()))
		changes = append(changes, s.Change(s.dns.Switch(), s.Change(s.dns.CoreDNS(), pods), s.Change(s.dns.Cache(), pods)))
	}
	if slices.Contains(s.want.Parts, artifact.MetalLB) {
		checks = append(checks, s.Check(s.balancer.Check(metallb.Run{})))
		changes = append(changes, s.InOrder(pods, s.balancer.Setup(), s.balancer.Module()))
	}
	if slices.Contains(s.want.Parts, artifact.Addons) {
		s.Change(s.addons(), changes...)
	}
	s.checkAddons(s.Check(s.stock.Check(s.balancer.Settings), checks...))
	return s.Graph
}

func refuseUnknown(names []string, listed []config.Addon) error {
	known := []string{"dns", "metallb"}
	for _, a := range listed {
		if !slices.Contains(known, a.Name) {
			known = append(known, a.Name)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is nothing named %q to deploy\n  Choose from %s, or give no name to deploy them all.", name, strings.Join(known, ", "))
		}
	}
	return nil
}
