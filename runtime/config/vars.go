package config

import (
	"maps"
	"slices"
	"strings"
)

const everyRole = "all"

// Vars returns the mappings of variables that the file has for a host, the weakest first:
// roleVars of all, of k8s and of its roles in alphabetical order, and then its own vars.
func (c *Cluster) Vars(h Host) []Node {
	var layers []Node
	for _, role := range slices.Concat([]string{everyRole, RoleKubernetes}, h.Roles) {
		if n, ok := c.roleVars[role]; ok && (role == everyRole || h.Has(role)) {
			layers = append(layers, n)
		}
	}
	if n, ok := c.hostVars[h.Name]; ok {
		layers = append(layers, n)
	}
	return layers
}

// variables keeps them as they are written, since a Pipeline file reads them by its own rules.
func (d *decoder) variables(c *Cluster, byRole map[string]Object, paths hostPaths) {
	keep := func(in *map[string]Node, name, path string) {
		if n, ok := d.objects[path]; ok {
			if *in == nil {
				*in = map[string]Node{}
			}
			(*in)[name] = n
		}
	}
	for name, path := range paths {
		keep(&c.hostVars, name, path+".vars")
	}
	known := slices.Concat([]string{everyRole, RoleKubernetes}, builtInRoles, slices.Sorted(maps.Keys(c.RoleGroups)))
	for _, key := range slices.Sorted(maps.Keys(byRole)) {
		role, path := key, "spec.roleVars."+key
		if lower := strings.ToLower(key); slices.Contains(builtInRoles, lower) {
			role = canonicalRole(lower)
		}
		if _, taken := c.roleVars[role]; taken {
			d.errorf(path, "is another name of a role that has variables already; keep one of the two")
		} else if !slices.Contains(known, role) {
			Node{d: d, path: path, line: d.line(path)}.Unknown("role", key, slices.Compact(slices.Sorted(slices.Values(known))))
		}
		keep(&c.roleVars, role, path)
	}
}
