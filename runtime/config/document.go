package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Node is a value in a file of another kind, such as a Pipeline file, that is
// read as leniently and checked as closely as a Cluster file. A method that
// finds the wrong thing notes a problem and returns a zero value, so that one
// pass finds every mistake. A Node that does not exist yields zero values.
type Node struct {
	d    *decoder
	n    *yaml.Node
	path string
	line int
}

// LoadDocument returns the one document of that kind in the file at path. Its
// error is [Problems].
func LoadDocument(path, kind string) (Node, error) {
	data, err := readFile(path)
	if err != nil {
		return Node{}, unreadable(path, err)
	}
	return ParseDocument(path, data, kind)
}

// ParseDocument is [LoadDocument] for data that has been read.
func ParseDocument(name string, data []byte, kind string) (Node, error) {
	root := Node{d: newDecoder(name, nil, Options{})}
	if docs, ok := root.d.documents(data); ok {
		if doc := root.d.document(docs, kind, false); doc != nil && root.d.templatesAreQuoted(doc) {
			root.n, root.line = root.d.flatten(doc, ""), doc.Line
		}
		for _, doc := range docs {
			if root.n != nil && doc.Line != root.line {
				root.d.errorAt(doc.Line, "", "a second document would be ignored; remove it, or the --- above it")
			}
		}
	}
	_, err := root.Result(false)
	return root, err
}

// LoadMapping is [LoadDocument] for a file that is one mapping and has no kind. An empty file is an empty mapping.
func LoadMapping(path string) (Node, error) {
	data, err := readFile(path)
	if err != nil {
		return Node{}, unreadable(path, err)
	}
	root := Node{d: newDecoder(path, nil, Options{}), line: 1}
	switch docs, _ := root.d.documents(data); {
	case len(docs) > 1:
		root.d.errorAt(docs[1].Line, "", "a second document would be ignored; remove it, or the --- above it")
	case len(docs) == 1 && docs[0].Kind != yaml.MappingNode:
		root.d.errorAt(docs[0].Line, "", "expected a mapping, found %s; write one name: value a line", describe(docs[0]))
	case len(docs) == 1 && root.d.templatesAreQuoted(docs[0]):
		root.n, root.line = root.d.flatten(docs[0], ""), docs[0].Line
	}
	_, err = root.Result(false)
	return root, err
}

// templatesAreQuoted looks for a bare {{ ... }}, which YAML takes for two mappings.
func (r *report) templatesAreQuoted(n *yaml.Node) bool {
	if n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Kind == yaml.MappingNode {
		r.errorAt(n.Line, "", "a value that starts with {{ needs quotes around it")
		return false
	}
	quoted := true
	for _, c := range n.Content {
		quoted = r.templatesAreQuoted(c) && quoted
	}
	return quoted
}

// String returns n's place, as FILE:LINE: PATH.
func (n Node) String() string { return fmt.Sprintf("%s:%d: %s", n.d.file, n.line, n.path) }

// Result returns the warnings about n's file so far, or its errors as
// [Problems]. With strict, warnings are errors.
func (n Node) Result(strict bool) ([]Problem, error) { return n.d.result(strict) }

// Errorf notes an error at n, or where n would be.
func (n Node) Errorf(format string, args ...any) { n.d.errorAt(n.line, n.path, format, args...) }

// Warnf notes a warning at n.
func (n Node) Warnf(format string, args ...any) {
	n.d.lines[n.path] = n.line
	n.d.warnf(n.path, format, args...)
}

// Unknown notes that word, which should be one of the known things, is none.
func (n Node) Unknown(thing, word string, known []string) {
	switch near := Nearest(word, known); {
	case near != "":
		n.Errorf("there is no %s %q; did you mean %s?", thing, word, near)
	case len(known) == 0:
		n.Errorf("there is no %s %q, nor any other", thing, word)
	default:
		n.Errorf("there is no %s %q; use %s", thing, word, oneOf(known))
	}
}

// Exists reports whether the file gives n a value other than null.
func (n Node) Exists() bool { return n.n != nil && !isNull(n.n) }

// IsList reports whether n is a list.
func (n Node) IsList() bool { return n.n != nil && n.n.Kind == yaml.SequenceNode }

// IsMapping reports whether n is a mapping.
func (n Node) IsMapping() bool { return n.n != nil && n.n.Kind == yaml.MappingNode }

// IsQuoted reports whether n is marked as text, by quotes or otherwise.
func (n Node) IsQuoted() bool { return n.n != nil && n.n.Style != 0 && n.n.ShortTag() == "!!str" }

// Line returns n at the line of the file that holds the ith line of its text,
// counted from 1.
func (n Node) Line(i int) Node {
	if n.n != nil && n.n.Style&yaml.LiteralStyle != 0 {
		n.line = n.n.Line + i
	}
	return n
}

func (n Node) is(kind yaml.Kind, what string) bool {
	switch {
	case !n.Exists():
	case n.n.Kind == kind:
		return true
	default:
		n.Errorf("expected %s, found %s", what, describe(n.n))
	}
	return false
}

// Keys returns the keys of a mapping, in the file's order.
func (n Node) Keys() []string {
	var keys []string
	if n.is(yaml.MappingNode, "a mapping") {
		for _, p := range pairs(n.n) {
			keys = append(keys, p.key.Value)
		}
	}
	return keys
}

// Allow notes an error for each key of a mapping that is not among keys.
func (n Node) Allow(keys ...string) {
	for _, key := range n.Keys() {
		if !slices.Contains(keys, key) {
			n.Get(key).Unknown("key", key, keys)
		}
	}
}

// Get returns the value of a mapping's key.
func (n Node) Get(key string) Node {
	value := Node{d: n.d, path: child(n.path, key), line: n.line}
	for i := 0; n.IsMapping() && i < len(n.n.Content); i += 2 {
		if k := n.n.Content[i]; k.Value == key {
			value.n, value.line = n.n.Content[i+1], k.Line
			break
		}
	}
	return value
}

// Need is [Node.Get] for a key that a mapping must have.
func (n Node) Need(key string) Node {
	value := n.Get(key)
	misspelt := func(p pair) bool { return p.key.Value != key && Nearest(p.key.Value, []string{key}) != "" }
	if !value.Exists() && (!n.Exists() || (n.IsMapping() && !slices.ContainsFunc(pairs(n.n), misspelt))) {
		value.Errorf("is missing; add it")
	}
	return value
}

// Items returns the items of a list. A single value counts as a list of one.
func (n Node) Items() []Node {
	if n.Exists() && n.n.Kind == yaml.ScalarNode {
		return []Node{n}
	}
	var items []Node
	if n.is(yaml.SequenceNode, "a list, with a dash before each item") {
		for i, c := range n.n.Content {
			items = append(items, Node{n.d, c, item(n.path, i), c.Line})
		}
	}
	return items
}

// Text returns a single value as it is written, so 0644 and 1.10 stay that.
func (n Node) Text() string {
	if !n.is(yaml.ScalarNode, "a single value") {
		return ""
	}
	return n.n.Value
}

// Bool returns true or false, for which yes, on, no and off stand too.
func (n Node) Bool() bool { return scalarOf(n, parseBool) }

// Count returns a whole number of at least 1.
func (n Node) Count() int {
	return int(scalarOf(n, func(text string) (int64, error) { return parseInt(text, `min:"1" max:"1000000"`) }))
}

// Duration returns a time such as 90s. A bare number is seconds.
func (n Node) Duration() time.Duration {
	return scalarOf(n, func(text string) (time.Duration, error) { return parseDuration(text, `unit:"s"`) })
}

func scalarOf[T any](n Node, parse func(string) (T, error)) (value T) {
	if n.is(yaml.ScalarNode, "a single value") {
		var err error
		if value, err = parse(strings.TrimSpace(n.n.Value)); err != nil {
			n.Errorf("%v", err)
		}
	}
	return value
}

// Secret follows text, if it is ${env:NAME} or ${file:PATH}, and notes a
// failure at n.
func (n Node) Secret(text string) (value secret.Value, isReference bool) {
	if !secretReference.MatchString(text) {
		return secret.Value{}, false
	}
	value, err := n.d.secret(text, n.path)
	if err != nil {
		n.Errorf("%v", err)
	}
	return value, true
}

// Resolve returns where a path on the workstation, written in n's file, leads.
func (n Node) Resolve(path string) (string, error) { return n.d.localPath(path) }
