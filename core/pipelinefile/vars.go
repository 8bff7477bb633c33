package pipelinefile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Variables have whatever shape the user gives them, so they are what templates
// work on: bool, int, float64, string, []any and map[string]any.

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// variables reads vars and applies Set. It returns the names that only Set gives.
func (d *decoder) variables(n config.Node) (undeclared []string, err error) {
	// A secret that is overridden need not be available.
	given := map[string]bool{}
	for _, pair := range d.options.Set {
		name, _, _ := strings.Cut(pair, "=")
		given[name] = true
	}
	d.vars = map[string]any{}
	for _, name := range n.Keys() {
		if v := n.Get(name); given[name] && !v.IsList() && !v.IsMapping() {
			d.vars[name] = scalar(v)
		} else {
			d.vars[name] = d.literal(v)
		}
	}
	for _, pair := range d.options.Set {
		name, text, ok := strings.Cut(pair, "=")
		path := strings.Split(name, ".")
		if !ok || name == "" {
			return nil, errors.New("--set takes name=value, as in --set port=9090")
		}
		if _, declared := d.vars[path[0]]; !declared {
			undeclared = append(undeclared, path[0])
		}
		if err := d.override(n, d.vars, path, text); err != nil {
			return nil, fmt.Errorf("--set %s: %w", name, err)
		}
	}
	return undeclared, nil
}

// override gives a variable a value of the shape that it has in the file.
func (d *decoder) override(at config.Node, vars map[string]any, path []string, text string) error {
	name := path[0]
	if len(path) > 1 {
		if _, exists := vars[name]; !exists {
			vars[name] = map[string]any{}
		}
		inner, ok := vars[name].(map[string]any)
		if !ok {
			return fmt.Errorf("%s is not a mapping; set it as a whole", name)
		}
		return d.override(at, inner, path[1:], text)
	}
	if value, ok := d.secret(at, text); ok {
		vars[name] = value
		return nil
	}
	switch old := vars[name].(type) {
	case []any:
		items := []any{}
		for item := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, typed(item))
			}
		}
		vars[name] = items
	case map[string]any:
		return fmt.Errorf("it is a mapping; set one key at a time, as %s.KEY=VALUE", name)
	case bool:
		value, err := truth(text)
		vars[name] = value
		return err
	case string:
		if vars[name] = text; old == "" {
			vars[name] = typed(text)
		}
	default:
		vars[name] = typed(text)
	}
	return nil
}

func (d *decoder) literal(n config.Node) any {
	switch {
	case n.IsMapping():
		values := map[string]any{}
		for _, key := range n.Keys() {
			values[key] = d.literal(n.Get(key))
		}
		return values
	case n.IsList():
		values := []any{}
		for _, item := range n.Items() {
			values = append(values, d.literal(item))
		}
		return values
	}
	if text, ok := d.secret(n, n.Text()); ok {
		return text
	}
	return scalar(n)
}

func (d *decoder) secret(at config.Node, reference string) (text string, ok bool) {
	value, ok := at.Secret(reference)
	if ok {
		d.secrets = append(d.secrets, value)
	}
	return value.Reveal(), ok
}

func scalar(n config.Node) any {
	if n.IsQuoted() {
		return n.Text()
	}
	return typed(n.Text())
}

// typed makes a number or a bool only of text that prints the same again, so
// 0644, 1.10 and no stay as they were written.
func typed(text string) any {
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return n
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") && fmt.Sprint(f) == text {
		return f
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

func truth(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0", "":
		return false, nil
	}
	return false, fmt.Errorf("expected true or false, found %q", text)
}
