package config

import (
	"encoding/json"
	"errors"

	"go.yaml.in/yaml/v3"
)

// Object is a YAML mapping that kk hands on without knowing its keys, such as
// a chart's values. It has no aliases or comments. The zero Object is empty.
type Object struct {
	node *yaml.Node
}

// IsZero reports whether the mapping has no keys.
func (o Object) IsZero() bool { return o.node == nil || len(o.node.Content) == 0 }

// Node returns a copy of the mapping node, never nil.
func (o Object) Node() *yaml.Node {
	if o.node == nil {
		return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	}
	return bare(o.node)
}

// Decode stores the mapping in the value that target points to.
func (o Object) Decode(target any) error { return o.Node().Decode(target) }

// MarshalYAML implements [yaml.Marshaler].
func (o Object) MarshalYAML() (any, error) { return o.Node(), nil }

// UnmarshalYAML implements [yaml.Unmarshaler].
func (o *Object) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("expected a mapping")
	}
	o.node = bare(node)
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) {
	var data map[string]any
	if err := o.Decode(&data); err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// bare copies a tree without its comments, anchors and layout. Keys become
// strings, and dates stay text, as they are for Kubernetes and Helm.
func bare(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return bare(n.Alias)
	}
	out := &yaml.Node{Kind: n.Kind, Tag: n.ShortTag(), Value: n.Value}
	if n.Kind == yaml.ScalarNode {
		// Quotes stay: YAML 1.1 readers take a bare yes for true, and "yes" for text.
		out.Style = n.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	switch out.Tag {
	case "!!timestamp":
		out.Tag = "!!str"
	case "!!null":
		out.Value = "null"
	}
	for i, child := range n.Content {
		child = bare(child)
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			child.Tag = "!!str"
		}
		out.Content = append(out.Content, child)
	}
	return out
}
