package config

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decoder fills a struct from YAML nodes. The YAML library's own decoder stops
// short of what is needed here: every error at once with its path, keys in any
// letter case, and text kept as it was typed.
type decoder struct {
	*report
	// nameless says that a host's entry has no name that could be read.
	nameless bool
	table    *table
	options  Options
	dir      string
	// skip says which fields are not read at all.
	skip  func(pattern string) bool
	moves []move
	// objects holds each Object as it is written, by its path.
	objects map[string]Node
}

// place is where a value is: by its path for people, and by its pattern in the field table.
type place struct {
	path, pattern string
	tag           reflect.StructTag
}

func (p place) child(key string, tag reflect.StructTag) place {
	return place{child(p.path, key), child(p.pattern, key), tag}
}

// move is a value written under an old name.
type move struct {
	from, to string
	value    *yaml.Node
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value, at place) {
	if isBlank(n) {
		if n.Anchor != "" && v.Type() == secretType {
			d.errorf(at.path, "YAML takes a value that starts with & for an anchor; put it in quotes")
		}
		return
	}
	d.stated[at.path] = true
	switch {
	case !strings.HasPrefix(n.ShortTag(), "!!"):
		d.errorf(at.path, "YAML takes a value that starts with ! for a tag; put it in quotes")
	case v.Type() == objectType:
		d.object(n, v, at)
	case isScalar(v.Type()):
		d.scalar(n, v, at)
	case v.Kind() == reflect.Slice:
		d.list(n, v, at)
	case !d.isMapping(n, at):
	case v.Kind() == reflect.Map:
		d.dictionary(n, v, at)
	default:
		d.section(n, v, at)
	}
}

func (d *decoder) isMapping(n *yaml.Node, at place) bool {
	if n.Kind != yaml.MappingNode && !isEmpty(n) {
		hint := "write its keys below it, indented, as key: value"
		if missingSpace.MatchString(n.Value) {
			hint = "a space is missing after the colon"
		}
		d.errorf(at.path, "expected a mapping, found %s; %s", describe(n), hint)
	}
	return n.Kind == yaml.MappingNode
}

// first records a key's line, and reports whether this is the entry that holds.
func (d *decoder) first(p pair, path string, seen map[string]bool) bool {
	switch {
	case p.key.Kind != yaml.ScalarNode:
		d.errorAt(p.key.Line, parent(path), "a key is %s; if this is a {{ placeholder }}, fill it in", describe(p.key))
	case !seen[path]:
		seen[path] = true
		d.lines[path] = p.key.Line
		return true
	case !p.merged:
		d.errorAt(p.key.Line, path, "is already set on line %d; keep one of the two", d.lines[path])
	}
	return false
}

func (d *decoder) section(n *yaml.Node, v reflect.Value, at place) {
	known, seen := d.table.keys[at.pattern], map[string]bool{}
	entries := pairs(n)
	for i, p := range entries {
		k := slices.IndexFunc(known, func(key string) bool { return strings.EqualFold(key, p.key.Value) })
		if k < 0 {
			d.unknown(entries[:i], p, n.Style == yaml.FlowStyle, at)
			continue
		}
		field, hasField := fieldByKey(v.Type(), known[k])
		here := at.child(known[k], field.Tag)
		if d.skip(here.pattern) || !d.first(p, here.path, seen) {
			continue
		}
		switch r := d.table.fields[here.pattern]; {
		case r.status == works && hasField:
			d.decode(p.value, v.FieldByIndex(field.Index), here)
		case r.status == moved:
			d.moves = append(d.moves, move{here.path, r.text, p.value})
		case isDefault(p.value, field.Tag):
		case r.status == refused:
			d.errorf(here.path, "is not supported: %s", r.text)
		default:
			d.warnf(here.path, "has no effect: %s", r.text)
		}
	}
}

// isDefault reports whether a value asks for what happens anyway.
func isDefault(n *yaml.Node, tag reflect.StructTag) bool {
	if text, ok := tag.Lookup("default"); ok {
		return isBlank(n) || n.Value == text
	}
	return asksNothing(n)
}

func (d *decoder) dictionary(n *yaml.Node, v reflect.Value, at place) {
	v.Set(reflect.MakeMap(v.Type()))
	seen := map[string]bool{}
	for _, p := range pairs(n) {
		here := place{child(at.path, p.key.Value), child(at.pattern, "*"), at.tag}
		if !d.first(p, here.path, seen) {
			continue
		}
		if d.strayInDictionary(p, v.Type().Elem(), at) {
			continue
		}
		key, err := d.check(at.tag.Get("keys"), p.key.Value)
		if err != nil {
			d.errorf(here.path, "%v", err)
			continue
		}
		value := d.fresh(v.Type().Elem())
		d.decode(p.value, value, here)
		v.SetMapIndex(reflect.ValueOf(key), value)
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, at place) {
	items := n.Content
	switch {
	case n.Kind == yaml.ScalarNode && v.Type().Elem() == reflect.TypeFor[netip.Prefix]():
		for part := range strings.SplitSeq(n.Value, ",") {
			items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: part, Line: n.Line})
		}
	case n.Kind == yaml.ScalarNode && isScalar(v.Type().Elem()):
		items = []*yaml.Node{n}
	case n.Kind != yaml.SequenceNode && !isEmpty(n):
		d.errorf(at.path, "expected a list, found %s; start each item with a dash and a space", describe(n))
		return
	}
	list := reflect.Zero(v.Type())
	for _, node := range items {
		if isBlank(resolve(node)) {
			continue
		}
		here := place{item(at.path, list.Len()), at.pattern + "[]", at.tag}
		if node.Line > 0 {
			d.lines[here.path] = node.Line
		}
		value := d.fresh(v.Type().Elem())
		d.decode(resolve(node), value, here)
		list = reflect.Append(list, value)
	}
	if list.Len() > 0 {
		v.Set(list)
	}
}

func (d *decoder) object(n *yaml.Node, v reflect.Value, at place) {
	if !d.isMapping(n, at) {
		return
	}
	if flat := d.flatten(n, at.path); d.sound(at.path) {
		d.objects[at.path] = Node{d, flat, at.path, n.Line}
		object := Object{bare(flat)}
		if _, err := object.MarshalJSON(); err != nil {
			d.errorf(at.path, "cannot be sent to Kubernetes: %v; put the value in quotes", err)
		}
		v.Set(reflect.ValueOf(object))
	}
}

// flatten carries out merge keys, which those who read an Object need not know.
func (d *decoder) flatten(n *yaml.Node, path string) *yaml.Node {
	const maxPath = 2000
	flat := *n
	flat.Content = nil
	switch {
	case len(path) > maxPath:
		d.errorAt(n.Line, path, "is nested too deeply; flatten it")
	case n.Kind == yaml.ScalarNode:
		if err := checkEncoding(n.Value); err != nil {
			d.errorAt(n.Line, path, "%v", err)
		}
	case n.Kind == yaml.SequenceNode:
		for i, c := range n.Content {
			flat.Content = append(flat.Content, d.flatten(resolve(c), item(path, i)))
		}
	default:
		seen := map[string]bool{}
		for _, p := range pairs(n) {
			if here := child(path, p.key.Value); d.first(p, here, seen) {
				flat.Content = append(flat.Content, p.key, d.flatten(p.value, here))
			}
		}
	}
	return &flat
}

// fresh returns a new value of type t that holds its defaults.
func (d *decoder) fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	if t.Kind() != reflect.Struct || isScalar(t) || t == objectType {
		return v
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.Anonymous {
			continue
		}
		target := v.FieldByIndex(f.Index)
		text, ok := f.Tag.Lookup("default")
		if !ok {
			target.Set(d.fresh(f.Type))
			continue
		}
		if f.Type.Kind() == reflect.Slice {
			target.Set(reflect.MakeSlice(f.Type, 1, 1))
			target = target.Index(0)
		}
		if err := d.parse(text, target, place{tag: f.Tag}); err != nil {
			panic(fmt.Sprintf("config: default of %s.%s: %v", t, f.Name, err))
		}
	}
	return v
}

// applyMoves decodes the values found under old names into their present fields in spec.
func (d *decoder) applyMoves(spec reflect.Value) {
	for _, m := range d.moves {
		if isBlank(m.value) || strings.Contains(m.to, "*") {
			continue
		}
		to := "spec." + m.to
		if d.stated[to] {
			d.warnf(m.from, "has no effect: it is the old name of %s, which is set too; remove it", to)
			continue
		}
		d.warnf(m.from, "is now %s; the value is used", to)
		v, tag := spec, reflect.StructTag("")
		for key := range strings.SplitSeq(m.to, ".") {
			field, _ := fieldByKey(v.Type(), key)
			v, tag = v.FieldByIndex(field.Index), field.Tag
		}
		d.decode(m.value, v, place{m.from, to, tag})
		d.stated[to] = true
	}
}
