package pipelines

import (
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/hooks"
	"github.com/kubekeel/kubekeel/modules/hostos"
	"github.com/kubekeel/kubekeel/modules/preflight"
)

// Precheck shows, in one table, all that would stop create cluster before its first change.
func Precheck(s *cluster.State) pipeline.Pipeline {
	checks := preflight.Thorough(s)
	verdict := checks.Module()
	// Without an artifact, verifying would mean downloading.
	var downloads []string
	if !s.IsOffline() {
		downloads = []string{"artifact"}
	}
	var modules []pipeline.Module
	for _, m := range create(s, cluster.Survey(s, cluster.NewOrOurs), checks) {
		if m.Name == "claim" {
			break
		}
		m.After = slices.DeleteFunc(m.After, func(name string) bool { return name == verdict.Name })
		switch {
		case m.Name == verdict.Name:
		case slices.ContainsFunc(downloads, func(name string) bool { return name == m.Name || slices.Contains(m.After, name) }):
			downloads = append(downloads, m.Name)
		default:
			modules = append(modules, checks.Collect(m))
		}
	}
	return pipeline.Pipeline{Name: "precheck", ReadOnly: true, Modules: last(modules, verdict)}
}

// preInstall runs the hooks and then looks again, since they may have installed containerd.
func preInstall(s *cluster.State) pipeline.Module {
	m := hooks.PreInstall(s.Cluster)
	if len(m.Tasks) > 0 {
		m.Tasks = append(m.Tasks, cluster.LookAtHosts(s))
	}
	return m
}

// prepareOS ends with the checks that had to wait for it, so they precede all that listens on a port.
func prepareOS(s *cluster.State, checks *preflight.Checks) pipeline.Module {
	m := hostos.Module(s)
	m.Tasks = append(m.Tasks, checks.Again())
	return m
}
