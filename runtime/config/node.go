package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type pair struct {
	key, value *yaml.Node
	merged     bool // came in through <<
}

func resolve(n *yaml.Node) *yaml.Node {
	for n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return n
}

// pairs returns a mapping's own entries and then those it merges in, so that
// the first of a name is the one that holds.
func pairs(n *yaml.Node) []pair {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	var own, merged []pair
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := resolve(n.Content[i]), resolve(n.Content[i+1])
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		if key.ShortTag() != "!!merge" || slices.ContainsFunc(sources, func(s *yaml.Node) bool { return resolve(s).Kind != yaml.MappingNode }) {
			own = append(own, pair{key: key, value: value})
			continue
		}
		for _, source := range sources {
			for _, p := range pairs(resolve(source)) {
				merged = append(merged, pair{p.key, p.value, true})
			}
		}
	}
	return append(own, merged...)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isBlank reports whether n is null or "". Either means that the file is silent.
func isBlank(n *yaml.Node) bool {
	return isNull(n) || (n.Kind == yaml.ScalarNode && n.Value == "" && n.ShortTag() == "!!str")
}

// isEmpty is isBlank that also takes [] and {}.
func isEmpty(n *yaml.Node) bool {
	return isBlank(n) || (n.Kind != yaml.ScalarNode && len(n.Content) == 0)
}

// asksNothing reports whether n holds only blanks and false, as "enabled: false" does.
func asksNothing(n *yaml.Node) bool {
	if n.Kind == yaml.MappingNode {
		return !slices.ContainsFunc(pairs(n), func(p pair) bool { return !asksNothing(p.value) })
	}
	return isEmpty(n) || strings.EqualFold(n.Value, "false")
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	return "a single value"
}
