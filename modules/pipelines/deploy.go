package pipelines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/addons"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/dns"
	"github.com/kubekeel/kubekeel/modules/images"
	"github.com/kubekeel/kubekeel/modules/metallb"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Deploy runs the named parts of an installation, or all, on any kubeadm cluster.
// It never touches the pod network, which a file that names none takes to be Calico.
func Deploy(s *cluster.State, names []string) (pipeline.Pipeline, error) {
	if err := refuseUnknown(names, s.Addons); err != nil {
		return pipeline.Pipeline{}, err
	}
	chosen := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	s.Addons = slices.DeleteFunc(slices.Clone(s.Addons), func(a config.Addon) bool { return !chosen(a.Name) })

	// Every check runs before any change.
	var checks, changes []pipeline.Module
	if chosen("dns") {
		d := dns.New(s)
		s.Parts, checks = append(s.Parts, artifact.DNS), append(checks, d.Check())
		changes = append(changes, d.CoreDNS(), d.Cache(), d.Switch())
	}
	if chosen("metallb") {
		m := metallb.New(s)
		s.Parts, checks = append(s.Parts, artifact.MetalLB), append(checks, m.Check())
		changes = append(changes, m.Setup(), m.Module())
	}
	if len(s.Addons) > 0 {
		s.Parts = append(s.Parts, artifact.Addons)
		changes = append(changes, after(addons.Module(s), namesOf(changes)...))
	}

	modules := []pipeline.Module{cluster.Survey(s, cluster.AnyKubeadm)}
	for _, m := range checks {
		modules = append(modules, after(m, "survey"))
	}
	modules = append(modules, after(cluster.Supply(s), namesOf(modules)...), after(addons.Check(s), "artifact"), after(images.Rest(s), "addons-check"))
	for _, m := range changes {
		modules = append(modules, after(m, "images-addons"))
	}
	return pipeline.Pipeline{Name: "deploy", Modules: modules, SkipUnreachable: true}, nil
}

func namesOf(modules []pipeline.Module) []string {
	var names []string
	for _, m := range modules {
		names = append(names, m.Name)
	}
	return names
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

// addonOrder returns the module after which pods can run, and those that the
// add-ons follow. Add-ons that bring the pod network cannot wait for any pod.
func addonOrder(s *cluster.State) (podsRun string, addonsFollow []string) {
	if s.NetworkLeftToUser() {
		return "addons", []string{"labels", "coredns", "nodelocaldns", "storage"}
	}
	return "nodes", []string{"labels", "dns", "metallb", "storage"}
}
