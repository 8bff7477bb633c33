package pipelinefile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const allHosts = "all"

// Selector is a name that chooses one host of a role when a task's turn comes.
// The role's hosts are dialled at the start, and one of them is enough.
type Selector struct {
	Role   string
	Choose task.Selector
}

func (s Selector) choose(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	var usable bool
	for _, h := range rt.Role(s.Role) {
		usable = step.From(ctx).Ready(h) || usable
	}
	if !usable {
		return nil, &remote.ConnectError{Err: fmt.Errorf("no %s host could be reached", s.Role)}
	}
	return s.Choose(ctx, rt)
}

// Hosts is a selection of roles, hosts and [Selector] names.
type Hosts struct {
	named  []string
	chosen []Selector
}

// ParseHosts reads a selection as the key hosts takes it, with commas between
// its parts.
func ParseHosts(text string, c *config.Cluster, selectors map[string]Selector) (Hosts, error) {
	var hosts Hosts
	for word := range strings.SplitSeq(text, ",") {
		known, err := hosts.add(word, c, selectors)
		if err != nil {
			return Hosts{}, err
		}
		if !known {
			return Hosts{}, fmt.Errorf("there is no role or host %q; use one of %s", word, strings.Join(hostWords(c, selectors), ", "))
		}
	}
	return hosts, nil
}

func (d *decoder) hosts(n config.Node) Hosts {
	var hosts Hosts
	if n.IsList() && len(n.Items()) == 0 {
		n.Errorf("is empty; name a role or a host, or leave it out for all")
	}
	for _, item := range n.Items() {
		for word := range strings.SplitSeq(item.Text(), ",") {
			d.addHosts(&hosts, item, word)
		}
	}
	return hosts
}

func (d *decoder) addHosts(hosts *Hosts, at config.Node, word string) {
	if known, err := hosts.add(word, d.cluster, d.options.Selectors); err != nil {
		at.Errorf("%v", err)
	} else if !known {
		at.Unknown("role or host", word, hostWords(d.cluster, d.options.Selectors))
	}
}

func (s *Hosts) add(word string, c *config.Cluster, selectors map[string]Selector) (known bool, err error) {
	word = strings.TrimSpace(word)
	if selector, ok := selectors[word]; ok {
		if len(c.HostsWith(selector.Role)) == 0 {
			return true, fmt.Errorf("%s needs a host with the role %s; add one under roleGroups", word, selector.Role)
		}
		s.chosen = append(s.chosen, selector)
		return true, nil
	}
	hosts := c.Hosts
	switch i := slices.IndexFunc(c.Hosts, func(h config.Host) bool { return strings.EqualFold(h.Name, word) }); {
	case word == allHosts:
	case slices.Contains(roles(c), word):
		hosts = c.HostsWith(word)
	case i >= 0:
		hosts = hosts[i : i+1]
	default:
		return false, nil
	}
	for _, h := range hosts {
		s.named = append(s.named, h.Name)
	}
	return true, nil
}

// roles returns the file's roles, and the other names that some of them go by.
func roles(c *config.Cluster) []string {
	names := slices.Collect(maps.Keys(c.RoleGroups))
	for _, alias := range []string{"master", config.RoleKubernetes} {
		if len(c.HostsWith(alias)) > 0 {
			names = append(names, alias)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func hostWords(c *config.Cluster, selectors map[string]Selector) []string {
	words := slices.Concat([]string{allHosts}, slices.Sorted(maps.Keys(selectors)), roles(c))
	for _, h := range c.Hosts {
		words = append(words, h.Name)
	}
	return words
}

// Select is a [task.Selector] for a pipeline that [Hosts.Dial] has prepared.
func (s Hosts) Select(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	var parts []task.Selector
	for _, name := range s.named {
		parts = append(parts, task.Host(name))
	}
	for _, selector := range s.chosen {
		parts = append(parts, selector.choose)
	}
	return task.Union(parts...)(ctx, rt)
}

// Dial makes p connect to the hosts that s may select, and to no others.
func (s Hosts) Dial(p *pipeline.Pipeline) {
	all := []task.Selector{Hosts{named: s.named}.Select}
	for _, selector := range s.chosen {
		all = append(all, task.Role(selector.Role))
	}
	p.Hosts = task.Union(all...)
	p.Spare = func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		var spare []*runtime.Host
		for _, selector := range s.chosen {
			if hosts := rt.Role(selector.Role); len(hosts) > 1 {
				spare = append(spare, hosts...)
			}
		}
		return slices.DeleteFunc(spare, func(h *runtime.Host) bool { return slices.Contains(s.named, h.Name) }), nil
	}
}

func (s *Hosts) include(other Hosts) {
	s.named = append(s.named, other.named...)
	s.chosen = append(s.chosen, other.chosen...)
}

func (s Hosts) isOne() bool { return len(s.named)+len(s.chosen) == 1 }

// has returns a test for the hosts that s names.
func (s Hosts) has() func(*runtime.Host) bool {
	named := map[string]bool{}
	for _, name := range s.named {
		named[name] = true
	}
	return func(h *runtime.Host) bool { return named[h.Name] }
}

// within leaves out the hosts that a limit does not name, and the selectors that could choose none that it does.
func (s Hosts) within(limit *Hosts, rt *runtime.Runtime) Hosts {
	if limit == nil {
		return s
	}
	has := limit.has()
	return Hosts{
		named:  slices.DeleteFunc(slices.Clone(s.named), func(name string) bool { return !has(rt.Host(name)) }),
		chosen: slices.DeleteFunc(slices.Clone(s.chosen), func(c Selector) bool { return !slices.ContainsFunc(rt.Role(c.Role), has) }),
	}
}
