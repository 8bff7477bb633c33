package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/steps"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func (f *validateFlags) validatePipeline(data []byte) (verdict, error) {
	root, err := config.ParseDocument(f.path, data, kindPipeline)
	if err != nil {
		return verdict{}, err
	}
	name := cmp.Or(root.Get("metadata").Get("name").Text(), filepath.Base(f.path))
	if f.cluster == "" {
		p, err := f.parseForAnyHosts(data)
		if err != nil {
			return verdict{}, err
		}
		v := newVerdict(kindPipeline, name, p.Warnings)
		v.detail = "To check its roles and hosts too, give --cluster FILE."
		return v, nil
	}

	c, err := config.Load(f.cluster, config.Options{HostsOnly: true, Strict: f.Strict, SkipSecrets: f.SkipSecrets})
	if err != nil {
		return verdict{}, err
	}
	p, err := f.parsePipeline(data, c)
	if err != nil {
		return verdict{}, err
	}
	v := newVerdict(kindPipeline, name, slices.Concat(c.Warnings, p.Warnings))
	v.Hosts, v.detail = c.Summary().Hosts, fmt.Sprintf("Its roles and hosts are in %s.", f.cluster)
	return v, nil
}

func (f *validateFlags) parsePipeline(data []byte, c *config.Cluster) (*pipelinefile.File, error) {
	api := kube.NewAPI("")
	return pipelinefile.Parse(f.path, data, c, pipelinefile.Options{Set: f.set, Vars: f.vars, Strict: f.Strict, Kinds: steps.Kinds(api), Selectors: steps.Selectors(api)})
}

// unknownRole finds the name in a problem with a task's hosts or with a template.
var unknownRole = regexp.MustCompile(`there is no role or host "([^"\\]+)"|\.Roles\.(\w+) does not exist`)

// parseForAnyHosts reads a Pipeline for one imagined host, which gets every role
// that the file or its templates are found to name.
func (f *validateFlags) parseForAnyHosts(data []byte) (*pipelinefile.File, error) {
	// A pass reports a limited number of problems, and so of roles.
	const passes = 10
	host := config.Host{Name: "any", Roles: []string{config.RoleControlPlane}}
	groups := map[string][]string{config.RoleControlPlane: {host.Name}}
	for pass := 1; ; pass++ {
		p, err := f.parsePipeline(data, &config.Cluster{Hosts: []config.Host{host}, RoleGroups: groups})
		problems, _ := errors.AsType[config.Problems](err)
		known := len(groups)
		for _, problem := range problems {
			if m := unknownRole.FindStringSubmatch(problem.Message); m != nil {
				role := strings.TrimSpace(m[1] + m[2])
				groups[role], host.Roles = []string{host.Name}, append(host.Roles, role)
			}
		}
		if len(groups) == known || pass == passes {
			return p, err
		}
	}
}
