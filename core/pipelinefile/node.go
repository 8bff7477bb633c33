package pipelinefile

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Node is a value in a Pipeline file, which may hold templates.
type Node struct {
	config.Node
	d *decoder
}

// Text renders a template. A failure stays in the Scope and fails the task.
type Text func(*Scope) string

// Get returns the value of a mapping's key.
func (n Node) Get(key string) Node { return Node{n.Node.Get(key), n.d} }

// Need is [Node.Get] for a key that a mapping must have.
func (n Node) Need(key string) Node { return Node{n.Node.Need(key), n.d} }

// Template reads a single value as a template.
func (n Node) Template() Text { return n.d.compile(origin{node: n.Node}, n.Text()).render }

// Templates reads a list of templates.
func (n Node) Templates() func(*Scope) []string { return each(n, Node.Template) }

// TemplateFile reads a single value as the path of a template.
func (n Node) TemplateFile() Text {
	d := n.d
	load := once(n, func(path string) (*compiled, error) { return parseFile(n.Node, path) })
	if !isTemplate(n.Text()) {
		if c := load(nil); c != nil {
			d.note(c)
		}
	}
	return func(s *Scope) string { return load(s).render(s) }
}

// Value reads data of any shape, whose texts are templates. A text that is one
// {{ }} and nothing else yields what is inside, be it a number or a list.
func (n Node) Value() func(*Scope) any {
	switch {
	case n.IsList():
		items := each(n, Node.Value)
		return func(s *Scope) any { return items(s) }
	case n.IsMapping():
		fields := map[string]func(*Scope) any{}
		for _, key := range n.Keys() {
			fields[key] = n.Get(key).Value()
		}
		return func(s *Scope) any {
			values := make(map[string]any, len(fields))
			for key, field := range fields {
				values[key] = field(s)
			}
			return values
		}
	case isTemplate(n.Text()):
		return n.d.compile(origin{node: n.Node}, n.Text()).value()
	}
	var value any
	if n.Exists() {
		value = n.d.literal(n.Node)
	}
	return func(*Scope) any { return value }
}

func each[T any, F ~func(*Scope) T](n Node, read func(Node) F) func(*Scope) []T {
	var items []F
	for _, item := range n.Items() {
		items = append(items, read(Node{item, n.d}))
	}
	return func(s *Scope) []T {
		values := make([]T, len(items))
		for i, item := range items {
			values[i] = item(s)
		}
		return values
	}
}

func isTemplate(text string) bool { return strings.Contains(text, "{{") }

// parsed reads a template whose text has to be a T. Plain text is checked at
// once, and the result then needs no Scope.
func parsed[T any](n Node, parse func(string) (T, error)) func(*Scope) T {
	text := n.Text()
	if !isTemplate(text) {
		var value T
		var err error
		if n.Exists() && !n.IsList() && !n.IsMapping() {
			value, err = parse(text)
		}
		if err != nil {
			n.Errorf("%v", err)
		}
		return func(*Scope) T { return value }
	}
	render := n.Template()
	return func(s *Scope) (value T) {
		text := render(s)
		if s.err != nil {
			return value
		}
		value, err := parse(text)
		if err != nil {
			s.Fail(fmt.Errorf("%s: %w", n.Node, err))
		}
		return value
	}
}

// once is parsed for work that all hosts share, such as hashing a file.
func once[T any](n Node, parse func(string) (T, error)) func(*Scope) T {
	var mu sync.Mutex
	known := map[string]T{}
	return parsed(n, func(text string) (value T, err error) {
		mu.Lock()
		defer mu.Unlock()
		value, ok := known[text]
		if !ok {
			if value, err = parse(text); err == nil {
				known[text] = value
			}
		}
		return value, err
	})
}

// condition is nil where the file has none.
type condition func(*Scope) bool

func (c condition) holds(s *Scope) bool { return c == nil || c(s) }

func (c condition) and(other condition) condition {
	switch {
	case c == nil:
		return other
	case other == nil:
		return c
	}
	return func(s *Scope) bool { return c(s) && other(s) }
}

// condition reads true, false, a template, or what would stand between {{ and }}.
func (d *decoder) condition(n config.Node) condition {
	if !n.Exists() {
		return nil
	}
	text := n.Text()
	if fixed, err := truth(text); err == nil {
		return func(*Scope) bool { return fixed }
	}
	if !isTemplate(text) {
		text = "{{ " + text + " }}"
	}
	c := d.compile(origin{node: n, hint: `write a condition as eq .Vars.stage "prod"`}, text)
	return func(s *Scope) bool {
		holds, err := truth(c.render(s))
		if err != nil {
			s.Fail(fmt.Errorf("%s: %w; compare it, as in ne .Vars.name \"\"", n, err))
		}
		return holds
	}
}

const maxItems = 100_000

func (d *decoder) loop(n config.Node) func(*Scope) []any {
	const remedy = `expected a list, or one {{ }} that yields one, such as "{{ .Vars.users }}"`
	if !n.Exists() {
		return func(*Scope) []any { return []any{nil} }
	}
	if !n.IsList() && (n.IsMapping() || !isTemplate(n.Text())) {
		n.Errorf(remedy)
	}
	value := Node{n, d}.Value()
	return func(s *Scope) (items []any) {
		list := reflect.ValueOf(value(s))
		if list.Kind() != reflect.Slice {
			s.Fail(fmt.Errorf("%s: %s", n, remedy))
			return nil
		}
		if list.Len() > maxItems {
			s.Fail(fmt.Errorf("%s: has %d items, and a loop may have %d; give the list to one command", n, list.Len(), maxItems))
			return nil
		}
		for _, item := range list.Seq2() {
			items = append(items, item.Interface())
		}
		return items
	}
}

// ourTemplate tells a template for kk from one for docker or kubectl.
var ourTemplate = regexp.MustCompile(`\{\{[^}]*[ {($]\.(Vars|Host|Roles|Item|Results)\b`)
