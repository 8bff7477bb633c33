// Package manifest reads and edits Kubernetes manifests that others wrote.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Object is one object of a manifest.
type Object struct {
	APIVersion, Kind, Name, Namespace string
	node                              *yaml.Node
}

// ID is of the form Kind/name.
func (o Object) ID() string { return o.Kind + "/" + o.Name }

// Objects is a manifest.
type Objects []Object

// Parse reads YAML or JSON documents. It opens Lists and skips empty documents.
func Parse(text []byte) (Objects, error) {
	var objects Objects
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		}
		steady(&document)
		if err := objects.add(document.Content[0]); err != nil {
			return nil, err
		}
	}
}

func (m *Objects) add(n *yaml.Node) error {
	if n.ShortTag() == "!!null" {
		return nil
	}
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Metadata   struct{ Name, Namespace string }
	}
	if n.Kind == yaml.MappingNode {
		if err := n.Decode(&head); err != nil {
			return err
		}
	}
	if items := Field(n, "items"); items != nil && strings.HasSuffix(head.Kind, "List") {
		for _, item := range items.Content {
			bringAnchors(item, map[*yaml.Node]bool{})
			if err := m.add(item); err != nil {
				return err
			}
		}
		return nil
	}
	if head.Kind == "" || head.Metadata.Name == "" {
		return fmt.Errorf("line %d: this is not a Kubernetes object with a kind and a metadata.name", n.Line)
	}
	*m = append(*m, Object{head.APIVersion, head.Kind, head.Metadata.Name, head.Metadata.Namespace, n})
	return nil
}

// bringAnchors lets an item of a List stand alone: its first alias of a node in another item becomes that node.
func bringAnchors(n *yaml.Node, seen map[*yaml.Node]bool) {
	if n.Kind == yaml.AliasNode && !seen[n.Alias] {
		seen[n.Alias] = true
		*n = *n.Alias
	}
	seen[n] = true
	for _, child := range n.Content {
		bringAnchors(child, seen)
	}
}

// steady drops the layouts that the encoder does not always write back with the same meaning.
func steady(n *yaml.Node) {
	n.HeadComment, n.LineComment, n.FootComment = "", "", ""
	switch {
	case n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null":
		n.Value = "null"
	case n.Style&yaml.FoldedStyle != 0, n.Style&yaml.LiteralStyle != 0 && strings.TrimLeft(n.Value, " \t\n") != n.Value:
		n.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		steady(child)
	}
}

// Text returns the objects as YAML documents.
func (m Objects) Text() ([]byte, error) {
	var text bytes.Buffer
	for _, o := range m {
		text.WriteString("---\n")
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(o.node), encoder.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", o.ID(), err)
		}
	}
	return text.Bytes(), nil
}

// Split returns the objects that match, and the rest.
func (m Objects) Split(match func(Object) bool) (matching, rest Objects) {
	return slices.DeleteFunc(slices.Clone(m), func(o Object) bool { return !match(o) }), slices.DeleteFunc(slices.Clone(m), match)
}

// Field returns the value under a key of a mapping, or nil.
func Field(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
}

func mapping(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, value}}
}
