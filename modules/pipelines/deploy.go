package pipelines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/dns"
	"github.com/kubekeel/kubekeel/modules/images"
	"github.com/kubekeel/kubekeel/modules/metallb"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// deployable is something that kk deploy can run by itself.
type deployable struct {
	name string
	// part is what the hosts need from the artifact.
	part artifact.Part
	// check only looks, and may refuse. Every check runs before any change.
	check   pipeline.Module
	modules []pipeline.Module
}

func deployables(s *cluster.State) []deployable {
	clusterDNS, balancer := dns.New(s), metallb.New(s)
	return []deployable{
		{"dns", artifact.DNS, clusterDNS.Check(), []pipeline.Module{clusterDNS.CoreDNS(), clusterDNS.Cache(), clusterDNS.Switch()}},
		{"metallb", artifact.MetalLB, balancer.Check(), []pipeline.Module{balancer.Module()}},
	}
}

// Deploy runs the named parts of an installation, or all, on any kubeadm cluster.
func Deploy(s *cluster.State, names []string) (pipeline.Pipeline, error) {
	chosen, err := choose(deployables(s), names)
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	modules := []pipeline.Module{cluster.Survey(s, cluster.AnyKubeadm)}
	var checks []string
	for _, d := range chosen {
		s.Parts = append(s.Parts, d.part)
		modules, checks = append(modules, after(d.check, "survey")), append(checks, d.check.Name)
	}
	modules = append(modules, after(cluster.Supply(s), checks...), after(images.Rest(s), "artifact"))
	for _, d := range chosen {
		for _, m := range d.modules {
			modules = append(modules, after(m, "images-addons"))
		}
	}
	return pipeline.Pipeline{Name: "deploy", Modules: modules, SkipUnreachable: true}, nil
}

func choose(all []deployable, names []string) ([]deployable, error) {
	var known []string
	for _, d := range all {
		known = append(known, d.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is nothing named %q to deploy\n  Choose from %s, or give no name to deploy them all.", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(d deployable) bool { return len(names) > 0 && !slices.Contains(names, d.name) }), nil
}
