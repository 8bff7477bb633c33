package pipelinefile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// variables have whatever shape the user gives them, so they are what templates
// work on: bool, int, float64, string, []any and map[string]any. None is changed once it is read.
type variables = map[string]any

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// merged lays each set over those before it. Mappings are merged by key; all else is replaced.
func merged(layers ...variables) variables {
	all := variables{}
	for _, layer := range layers {
		for name, value := range layer {
			over, isMapping := value.(variables)
			if under, hasMapping := all[name].(variables); isMapping && hasMapping {
				value = merged(under, over)
			}
			all[name] = value
		}
	}
	return all
}

// variablesOf is the order in docs/pipelines.md, but for set.
func (f *File) variablesOf(s *source, host string) variables {
	return merged(s.defaults, f.site[host], s.arguments, f.given)
}

// variables reads a mapping of them. A secret that the command line overrides need not be available.
func (d *decoder) variables(n config.Node) variables {
	values := variables{}
	for _, name := range n.Keys() {
		_, isGiven := d.given[name]
		isSet := slices.ContainsFunc(d.options.Set, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		if v := n.Get(name); (isGiven || isSet) && !v.IsList() && !v.IsMapping() {
			values[name] = scalar(v)
		} else {
			values[name] = d.literal(v)
		}
	}
	return values
}

// givenVariables reads those that are not in a Pipeline file: of the Vars files, and of the hosts.
func (d *decoder) givenVariables() error {
	for _, path := range slices.Backward(d.options.Vars) {
		root, err := config.LoadMapping(path)
		if err != nil {
			return err
		}
		d.documents, d.given = append(d.documents, root), merged(d.variables(root), d.given)
	}
	d.site = map[string]variables{}
	read := map[config.Node]variables{}
	for _, h := range d.cluster.Hosts {
		var layers []variables
		for _, n := range d.cluster.Vars(h) {
			if read[n] == nil {
				read[n] = d.variables(n)
				if _, err := n.Result(false); err != nil {
					return err
				}
			}
			layers = append(layers, read[n])
		}
		d.site[h.Name] = merged(layers...)
		d.shape = merged(d.shape, d.site[h.Name])
	}
	return nil
}

// applySet comes last, since a value takes the shape that its variable has elsewhere.
func (d *decoder) applySet(at config.Node) error {
	d.shape = merged(d.shape, d.given)
	for _, pair := range d.options.Set {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return errors.New("--set takes name=value, as in --set port=9090")
		}
		path := strings.Split(name, ".")
		if _, declared := d.shape[path[0]]; !declared && !d.names.mentions(path[0]) {
			at.Warnf("--set gives %s, which the file does not use; check its spelling", path[0])
		}
		value, err := d.override(at, d.shape, path, text)
		if err != nil {
			return fmt.Errorf("--set %s: %w", name, err)
		}
		d.given, d.shape = merged(d.given, value), merged(d.shape, value)
	}
	return nil
}

// override returns one variable, with a value of the shape that it has among those.
func (d *decoder) override(at config.Node, among variables, path []string, text string) (variables, error) {
	name := path[0]
	if len(path) > 1 {
		inner, isMapping := among[name].(variables)
		if _, exists := among[name]; exists && !isMapping {
			return nil, fmt.Errorf("%s is not a mapping; set it as a whole", name)
		}
		value, err := d.override(at, inner, path[1:], text)
		return variables{name: value}, err
	}
	if value, ok := d.secret(at, text); ok {
		return variables{name: value}, nil
	}
	switch old := among[name].(type) {
	case []any:
		items := []any{}
		for item := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, typed(item))
			}
		}
		return variables{name: items}, nil
	case variables:
		return nil, fmt.Errorf("it is a mapping; set one key at a time, as %s.KEY=VALUE", name)
	case bool:
		value, err := truth(text)
		return variables{name: value}, err
	case string:
		if old != "" {
			return variables{name: text}, nil
		}
	}
	return variables{name: typed(text)}, nil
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
