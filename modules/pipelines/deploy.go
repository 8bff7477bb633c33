package pipelines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/services/addons"
	"github.com/kubekeel/kubekeel/modules/services/dns"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Deploy runs the named parts of an installation, or all, on any kubeadm cluster.
// It never touches the pod network, which a file that names none takes to be Calico.
func Deploy(names []string) operation.Stage {
	return func(s *cluster.State) (*operation.Operation, error) {
		if err := refuseUnknown(names, s.Addons); err != nil {
			return nil, err
		}
		return deploy(s, func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }), nil
	}
}

func deploy(s *cluster.State, chosen func(name string) bool) *operation.Operation {
	s.Addons = slices.DeleteFunc(slices.Clone(s.Addons), func(a config.Addon) bool { return !chosen(a.Name) })
	op := &operation.Operation{Name: "deploy", SkipUnreachable: true}
	surveyed, pods := op.Check(cluster.Survey(s, cluster.AnyKubeadm)), op.Change(images.Rest(s))
	checks, changes := []operation.Check{surveyed}, []operation.Change{pods}
	if chosen("dns") {
		d := dns.New(s)
		s.Parts, checks = append(s.Parts, artifact.DNS), append(checks, op.Check(d.Check(), surveyed))
		changes = append(changes, op.Change(d.Switch(), op.Change(d.CoreDNS(), pods), op.Change(d.Cache(), pods)))
	}
	if chosen("metallb") {
		m := metallb.New(s)
		s.Parts, checks = append(s.Parts, artifact.MetalLB), append(checks, op.Check(m.Check(), surveyed))
		changes = append(changes, op.InOrder(pods, m.Setup(), m.Module()))
	}
	if len(s.Addons) > 0 {
		s.Parts = append(s.Parts, artifact.Addons)
		op.Change(addons.Module(s), changes...)
	}
	op.Check(addons.Check(s), op.Check(cluster.Supply(s), checks...))
	return op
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
