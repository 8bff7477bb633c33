package pipelinefile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// origin is where a template was written: at node, or in the file that it names.
type origin struct {
	node config.Node
	file string
	hint string
}

// at returns the node to blame for a line of the template, and the words that
// lead on from there.
func (o origin) at(line int) (config.Node, string) {
	if o.file == "" {
		return o.node.Line(line), ""
	}
	return o.node, fmt.Sprintf("%s:%d: ", o.file, line)
}

var templateError = regexp.MustCompile(`^template: :(\d+)(?::\d+)?: (?:executing ".*?" )?`)

// explain is at for an error of text/template.
func (o origin) explain(err error) (config.Node, string) {
	message, line := err.Error(), 1
	if m := templateError.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = strings.Replace(message[len(m[0]):], "started at :", "started on line ", 1)
	}
	n, lead := o.at(line)
	return n, lead + message
}

// compiled is a template. It is nil after a mistake, and then never runs.
type compiled struct {
	origin
	text       string
	template   *template.Template // nil for plain text
	program    *program
	references []reference
	optional   []string
}

func newTemplate(text string) (*template.Template, error) {
	return template.New("").Option("missingkey=error").Funcs(functions()).Parse(text)
}

func parseText(o origin, text string) (*compiled, error) {
	c := &compiled{origin: o, text: text}
	if !isTemplate(text) {
		return c, nil
	}
	var err error
	if c.template, err = newTemplate(text); err != nil {
		return nil, err
	}
	c.scan(c.template.Root, true)
	c.program = newProgram(c.template)
	return c, nil
}

func (d *decoder) compile(o origin, text string) *compiled {
	c, err := parseText(o, text)
	if err != nil {
		n, message := o.explain(err)
		n.Errorf("%s; %s", message, cmp.Or(o.hint, "correct the template"))
		return nil
	}
	d.note(c)
	return c
}

const maxTemplate = 16 << 20

func parseFile(n config.Node, name string) (*compiled, error) {
	path, info, err := localFile(n, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxTemplate {
		return nil, fmt.Errorf("%s is not a file of at most %d MiB; use copy for it", path, maxTemplate>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if strings.ContainsRune(string(text), 0) {
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as that, or use copy for it", path)
	}
	o := origin{node: n, file: name}
	c, err := parseText(o, strings.TrimPrefix(string(text), "\ufeff"))
	if err != nil {
		_, message := o.explain(err)
		return nil, errors.New(message + "; correct the template")
	}
	return c, nil
}

// noValue is what text/template prints for a key that index did not find.
const noValue = "<no value>"

func (c *compiled) render(s *Scope) string {
	if s.err != nil {
		return ""
	}
	if c.template == nil {
		return c.text
	}
	text := c.execute(s, c.program, s.data())
	if strings.Contains(text, noValue) && !strings.Contains(c.text, noValue) {
		s.Fail(fmt.Errorf("%s: the template prints a key that is missing or null; give it a value, or a default", c.node))
	}
	return text
}

func (c *compiled) execute(s *Scope, p *program, d *data) string {
	for _, ref := range c.references {
		if len(ref.path) > 1 && ref.path[0] == "Vars" && s.unknown[ref.path[1]] {
			s.Fail(action.ErrNotYet)
		}
	}
	text, err := p.run(s, d)
	switch limit, isLimit := errors.AsType[limitError](err); {
	case errors.Is(err, action.ErrNotYet):
		s.Fail(action.ErrNotYet)
	case isLimit:
		s.Fail(fmt.Errorf("%s: %w", c.node, limit.error))
	case err != nil:
		n, message := c.explain(err)
		s.Fail(fmt.Errorf("%s: %s", n, s.shown(message)))
	}
	return text
}

// value is render for a template that may yield something other than text.
func (c *compiled) value() func(*Scope) any {
	asText := func(s *Scope) any { return c.render(s) }
	if c == nil || len(c.template.Root.Nodes) != 1 {
		return asText
	}
	only, ok := c.template.Root.Nodes[0].(*parse.ActionNode)
	if !ok || len(only.Pipe.Decl) > 0 {
		return asText
	}
	yield, err := newTemplate("{{ $.Yield (" + only.Pipe.String() + ") }}")
	if err != nil {
		return asText
	}
	p := newProgram(yield)
	return func(s *Scope) any {
		d := s.data()
		c.execute(s, p, d)
		return d.yielded
	}
}
