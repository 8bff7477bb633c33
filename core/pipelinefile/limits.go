package pipelinefile

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"text/template"
	"text/template/parse"
)

// The limits of one rendering; see docs/pipelines.md.
const (
	maxRendered = 64 << 20
	maxList     = 1_000_000
	maxSteps    = 2_000_000
)

// stepFunction is called at each turn of a range, and at the start of each template, where text/template would not stop.
const stepFunction = "kkStep"

var (
	errTooLong  = fmt.Errorf("it makes more than %d MiB of text; use copy for such a file", maxRendered>>20)
	errTooMany  = fmt.Errorf("it makes a list of more than %d items; check its numbers", maxList)
	errTooSlow  = fmt.Errorf("it takes more than %d turns of range and template; check its numbers", maxSteps)
	stepPattern = template.Must(template.New("").Funcs(template.FuncMap{stepFunction: func() string { return "" }}).Parse("{{ " + stepFunction + " }}"))
)

// program is a parsed template. Each rendering binds its functions anew, to know whose secrets and limits count.
type program struct {
	trees map[string]*parse.Tree
	calls map[string]bool
}

func newProgram(t *template.Template) *program {
	p := &program{trees: map[string]*parse.Tree{}, calls: map[string]bool{}}
	for _, part := range t.Templates() {
		tree := part.Copy()
		p.prepare(tree.Root)
		if part.Name() != "" {
			countSteps(tree.Root)
		}
		p.trees[part.Name()] = tree
	}
	return p
}

func countSteps(list *parse.ListNode) {
	list.Nodes = append([]parse.Node{stepPattern.Root.Nodes[0]}, list.Nodes...)
}

// prepare notes the functions that n calls, and counts the steps of its ranges.
func (p *program) prepare(n parse.Node) {
	branch := func(b *parse.BranchNode) {
		p.prepare(b.Pipe)
		p.prepare(b.List)
		if b.ElseList != nil {
			p.prepare(b.ElseList)
		}
	}
	switch n := n.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			p.prepare(child)
		}
	case *parse.PipeNode:
		for _, cmd := range n.Cmds {
			for _, arg := range cmd.Args {
				p.prepare(arg)
			}
		}
	case *parse.ActionNode:
		p.prepare(n.Pipe)
	case *parse.TemplateNode:
		if n.Pipe != nil {
			p.prepare(n.Pipe)
		}
	case *parse.ChainNode:
		p.prepare(n.Node)
	case *parse.IfNode:
		branch(&n.BranchNode)
	case *parse.WithNode:
		branch(&n.BranchNode)
	case *parse.RangeNode:
		branch(&n.BranchNode)
		countSteps(n.List)
	case *parse.IdentifierNode:
		p.calls[n.Ident] = true
	}
}

// limitError is a limit that a rendering has met, or the end of its time. It belongs to no line.
type limitError struct{ error }

func (e limitError) Unwrap() error { return e.error }

// run renders the program for a Scope.
func (p *program) run(s *Scope, d *data) (string, error) {
	var steps int
	funcs := template.FuncMap{stepFunction: func() (string, error) {
		if steps++; steps > maxSteps {
			return "", limitError{errTooSlow}
		}
		if err := s.ctx.Err(); err != nil {
			return "", limitError{err}
		}
		return "", nil
	}}
	for name := range p.calls {
		if f, ok := functions()[name]; ok {
			funcs[name] = watched(s, name, reflect.ValueOf(f))
		}
	}
	t := template.New("").Option("missingkey=error").Funcs(funcs)
	for name, tree := range p.trees {
		if _, err := t.AddParseTree(name, tree); err != nil {
			return "", err
		}
	}
	var out boundedText
	err := t.Execute(&out, d)
	return out.String(), err
}

type boundedText struct{ strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.Len()+len(p) > maxRendered {
		return 0, limitError{errTooLong}
	}
	return b.Builder.Write(p)
}

// WriteString hides the Builder's, which knows no limit.
func (b *boundedText) WriteString(text string) (int, error) { return b.Write([]byte(text)) }

// watched returns a function that keeps the limits and follows secrets. text/template turns its panic into an error.
func watched(s *Scope, name string, f reflect.Value) any {
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	return reflect.MakeFunc(f.Type(), func(arguments []reflect.Value) []reflect.Value {
		if err := errors.Join(s.ctx.Err(), foreseenExcess(name, arguments)); err != nil {
			panic(limitError{err})
		}
		results := call(arguments)
		if err := excess(results[0]); err != nil {
			panic(err)
		}
		s.follow(arguments, results[0])
		return results
	}).Interface()
}

func excess(v reflect.Value) error {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch {
	case v.Kind() == reflect.String && v.Len() > maxRendered:
		return errTooLong
	case v.Kind() == reflect.Slice && v.Len() > maxList:
		return errTooMany
	}
	return nil
}

// foreseenExcess is for the functions that could fill the memory from small arguments.
func foreseenExcess(name string, arguments []reflect.Value) error {
	number := func(i int) float64 { return float64(arguments[i].Int()) }
	var items, size float64
	switch name {
	case "until":
		items = number(0)
	case "untilStep":
		items = (number(1) - number(0)) / max(1, math.Abs(number(2)))
	case "seq":
		items = seqLength(arguments[0].Interface().([]int))
	case "repeat":
		size = number(0) * float64(arguments[1].Len())
	case "indent", "nindent":
		size = number(0) * float64(1+strings.Count(arguments[1].String(), "\n"))
	case "replace":
		size = float64(strings.Count(arguments[2].String(), arguments[0].String())) * float64(arguments[1].Len())
	}
	switch {
	case math.Abs(items) > maxList:
		return errTooMany
	case size > maxRendered:
		return errTooLong
	}
	return nil
}

// seqLength takes the last number, the first and the last, or those with a step between them.
func seqLength(numbers []int) float64 {
	switch len(numbers) {
	case 1:
		return float64(numbers[0])
	case 2:
		return float64(numbers[1]) - float64(numbers[0])
	case 3:
		return (float64(numbers[2]) - float64(numbers[0])) / max(1, math.Abs(float64(numbers[1])))
	}
	return 0
}
