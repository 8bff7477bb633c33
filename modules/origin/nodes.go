package origin

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Pairs yields the keys and values of a mapping, and nothing for any other node or nil.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// Child returns the value of a mapping's key, or nil.
func Child(n *yaml.Node, name string) *yaml.Node {
	for key, value := range Pairs(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// Flow writes a value on one line, the same whatever its quotes and the order of its keys. Nil and null are empty.
func Flow(n *yaml.Node) string {
	if n == nil || n.ShortTag() == "!!null" {
		return ""
	}
	var items []string
	switch n.Kind {
	case yaml.SequenceNode:
		for _, item := range n.Content {
			items = append(items, Flow(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case yaml.MappingNode:
		for key, value := range Pairs(n) {
			items = append(items, key.Value+": "+Flow(value))
		}
		slices.Sort(items)
		return "{" + strings.Join(items, ", ") + "}"
	}
	return n.Value
}
