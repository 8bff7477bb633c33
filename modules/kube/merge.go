package kube

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Merge lays a mapping over a YAML document. Mappings are merged key by key;
// anything else replaces what was there, and null removes it.
func Merge(text []byte, over *yaml.Node) ([]byte, error) {
	return merge(text, over, (*yaml.Encoder).DefaultSeqIndent)
}

// Edit is [Merge] for a document that Kubernetes wrote. It keeps that layout, so
// that a diff shows only the change.
func Edit(text string, over *yaml.Node) (string, error) {
	merged, err := merge([]byte(text), over, (*yaml.Encoder).CompactSeqIndent)
	return string(merged), err
}

func merge(text []byte, over *yaml.Node, layout func(*yaml.Encoder)) ([]byte, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	merged := over
	if len(doc.Content) > 0 {
		merged = mergeNodes(doc.Content[0], over)
	}
	var b bytes.Buffer
	enc := yaml.NewEncoder(&b)
	enc.SetIndent(2)
	layout(enc)
	err := enc.Encode(merged)
	return b.Bytes(), err
}

func mergeNodes(base, over *yaml.Node) *yaml.Node {
	if base.Kind != yaml.MappingNode || over.Kind != yaml.MappingNode {
		return over
	}
	for i := 0; i < len(over.Content); i += 2 {
		key, value := over.Content[i], over.Content[i+1]
		at := 0
		for at < len(base.Content) && base.Content[at].Value != key.Value {
			at += 2
		}
		switch found, remove := at < len(base.Content), value.ShortTag() == "!!null"; {
		case found && remove:
			base.Content = append(base.Content[:at], base.Content[at+2:]...)
		case found:
			base.Content[at+1] = mergeNodes(base.Content[at+1], value)
		case !remove:
			base.Content = append(base.Content, key, value)
		}
	}
	return base
}

// Without returns a document that Kubernetes wrote, less some keys of its top level. One that cannot be read stays as it is.
func Without(text string, keys ...string) string {
	var over yaml.Node
	if text == "" || yaml.Unmarshal([]byte("{"+strings.Join(keys, ": null, ")+": null}"), &over) != nil {
		return text
	}
	edited, err := Edit(text, over.Content[0])
	if err != nil {
		return text
	}
	return edited
}
