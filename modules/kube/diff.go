package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
)

// document is an object of any kind, of which kk knows only the outline.
type document struct {
	APIVersion string               `yaml:"apiVersion"`
	Kind       string               `yaml:"kind"`
	Metadata   documentMetadata     `yaml:"metadata"`
	Items      []document           `yaml:"items,omitempty"`
	Fields     map[string]yaml.Node `yaml:",inline"`
}

// documentMetadata leaves out what the server maintains.
type documentMetadata struct {
	Name        string            `yaml:"name"`
	Namespace   string            `yaml:"namespace,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty"`
	Annotations map[string]string `yaml:"annotations,omitempty"`
}

func (d document) name() string {
	return strings.TrimSuffix(d.Kind+"/"+d.Metadata.Namespace, "/") + "/" + d.Metadata.Name
}

func (d document) text() string {
	delete(d.Fields, "status")
	delete(d.Metadata.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	for name, field := range d.Fields {
		plain(&field)
		d.Fields[name] = field
	}
	var b strings.Builder
	enc := yaml.NewEncoder(&b)
	enc.SetIndent(2)
	if err := enc.Encode(d); err != nil {
		return err.Error()
	}
	return b.String()
}

// plain turns JSON's braces and quotes into block YAML, which diffs by line. It sorts
// the keys, whose order differs between the server and kubectl.
func plain(n *yaml.Node) {
	n.Style = 0
	if n.Kind == yaml.MappingNode {
		byKey := func(a, b []*yaml.Node) int { return cmp.Compare(a[0].Value, b[0].Value) }
		n.Content = slices.Concat(slices.SortedFunc(slices.Chunk(n.Content, 2), byKey)...)
	}
	for _, child := range n.Content {
		plain(child)
	}
}

// documents reads YAML or JSON, and opens any List.
func documents(text []byte) ([]document, error) {
	var all []document
	dec := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var d document
		switch err := dec.Decode(&d); {
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return nil, err
		case strings.HasSuffix(d.Kind, "List"):
			all = append(all, d.Items...)
		case d.Kind != "":
			all = append(all, d)
		}
	}
}

// objectDiff compares objects as they are with what applying would make of them.
func objectDiff(liveText, wantedText []byte, secret bool) (string, error) {
	live, liveErr := documents(liveText)
	wanted, wantedErr := documents(wantedText)
	if err := errors.Join(liveErr, wantedErr); err != nil {
		return "", fmt.Errorf("reading objects: %w", err)
	}
	var diff strings.Builder
	for _, w := range wanted {
		var before string
		if i := slices.IndexFunc(live, func(l document) bool { return l.name() == w.name() }); i >= 0 {
			before = live[i].text()
		}
		switch after := w.text(); {
		case before == after:
		case secret || w.Kind == "Secret":
			diff.WriteString(w.name() + ": new content\n")
		case w.Kind == "CustomResourceDefinition": // Calico's run to thousands of lines
			diff.WriteString(w.name() + ": new definition\n")
		default:
			diff.WriteString(action.Diff(w.name(), before, after))
		}
	}
	return diff.String(), nil
}

// manifestDiff shows a manifest that the cluster cannot be asked about.
func manifestDiff(name string, text []byte, secret bool) string {
	diff, _ := objectDiff(nil, text, secret)
	if diff == "" {
		return "apply " + name + "\n"
	}
	return diff
}
