package kube

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/kube/manifest"
)

// inForce reports whether a server-side apply of the manifest is sure to change
// nothing: the manager owns just the manifest's fields, and they have its values.
// In any doubt it says no, and the API server is asked.
func (s Snapshot) inForce(text []byte, manager string) bool {
	objects, err := manifest.Parse(text)
	return err == nil && len(objects) > 0 && !slices.ContainsFunc(objects, func(o manifest.Object) bool { return !s.holds(o, manager) })
}

func (s Snapshot) holds(wanted manifest.Object, manager string) bool {
	i := slices.IndexFunc(s, func(o stored) bool {
		return o.Kind == wanted.Kind && o.Metadata.Name == wanted.Name && o.Metadata.Namespace == wanted.Namespace
	})
	var doc yaml.Node
	if i < 0 || yaml.Unmarshal(s[i].text, &doc) != nil {
		return false
	}
	var live struct {
		Metadata struct {
			ManagedFields []struct {
				Manager, Operation string
				Fields             yaml.Node `yaml:"fieldsV1"`
			} `yaml:"managedFields"`
		}
	}
	if doc.Decode(&live) != nil {
		return false
	}
	for _, entry := range live.Metadata.ManagedFields {
		if entry.Manager == manager && entry.Operation == "Apply" {
			return owned(wanted.Node(), doc.Content[0], &entry.Fields, "")
		}
	}
	return false
}

// unowned are the fields that name an object. No manager has them.
var unowned = []string{".apiVersion", ".kind", ".metadata", ".metadata.name", ".metadata.namespace"}

// owned walks a wanted value, the live one and the manager's fields there side
// by side. Those have a key "f:NAME" for each field, and "k:JSON" or "v:JSON"
// for each item. A value without any is owned as a whole.
func owned(wanted, live, fields *yaml.Node, path string) bool {
	if live == nil || live.Kind != wanted.Kind {
		return false
	}
	left := 0
	for pair := range slices.Chunk(fields.Content, 2) {
		if pair[0].Value != "." {
			left++
		}
	}
	switch {
	case left == 0 && path != ".metadata":
		return same(wanted, live)
	case wanted.Kind == yaml.SequenceNode:
		return len(live.Content) == len(wanted.Content) && left == len(wanted.Content) && ownedItems(wanted, live, fields)
	}
	for pair := range slices.Chunk(wanted.Content, 2) {
		name := pair[0].Value
		below := manifest.Field(fields, "f:"+name)
		switch {
		case below != nil:
			left--
		case slices.Contains(unowned, path+"."+name):
			below = &yaml.Node{}
		default:
			return false
		}
		if !owned(pair[1], manifest.Field(live, name), below, path+"."+name) {
			return false
		}
	}
	return left == 0
}

func ownedItems(wanted, live, fields *yaml.Node) bool {
	for i, item := range live.Content {
		below := fieldsOf(item, fields)
		if below == nil || !owned(wanted.Content[i], item, below, "[]") {
			return false
		}
	}
	return true
}

// fieldsOf returns the manager's fields in an item of a list, or nil.
func fieldsOf(item, fields *yaml.Node) *yaml.Node {
	for pair := range slices.Chunk(fields.Content, 2) {
		var key yaml.Node
		kind, text, _ := strings.Cut(pair[0].Value, ":")
		if yaml.Unmarshal([]byte(text), &key) != nil || len(key.Content) == 0 {
			continue
		}
		if kind == "k" && has(item, key.Content[0]) || kind == "v" && same(item, key.Content[0]) {
			return pair[1]
		}
	}
	return nil
}

// has reports whether a mapping has all the entries of another.
func has(n, entries *yaml.Node) bool {
	for pair := range slices.Chunk(entries.Content, 2) {
		if value := manifest.Field(n, pair[0].Value); value == nil || !same(pair[1], value) {
			return false
		}
	}
	return true
}

func same(a, b *yaml.Node) bool {
	switch {
	case a.Kind != b.Kind || a.ShortTag() != b.ShortTag() || a.Value != b.Value || len(a.Content) != len(b.Content):
		return false
	case a.Kind == yaml.MappingNode:
		return has(b, a)
	}
	return slices.EqualFunc(a.Content, b.Content, same)
}
