package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ReadKind reads the file at path, for a caller that takes several kinds of
// file. It returns the first of kinds that the file holds, and the data to parse
// as that. Its error is [Problems].
func ReadKind(path string, kinds ...string) (kind string, data []byte, err error) {
	if data, err = readFile(path); err != nil {
		return "", nil, unreadable(path, err)
	}
	r := newReport(path)
	if docs, ok := r.documents(data); ok {
		for _, kind := range kinds {
			if slices.ContainsFunc(docs, func(doc *yaml.Node) bool { return isKind(doc, kind) }) {
				return kind, data, nil
			}
		}
		r.lacksKind(docs, oneOf(kinds))
	}
	_, err = r.result(false)
	return "", nil, err
}

// topLevel returns the text under a document's key.
func topLevel(doc *yaml.Node, key string) (text string) {
	for _, p := range pairs(doc) {
		if strings.EqualFold(p.key.Value, key) {
			text = strings.TrimSpace(p.value.Value)
		}
	}
	return text
}

func isKind(doc *yaml.Node, kind string) bool { return strings.EqualFold(topLevel(doc, "kind"), kind) }

// A kubeconfig has the same kind as KubeKey v4's Config.
func isKubeconfig(doc *yaml.Node) bool {
	return isKind(doc, "Config") && topLevel(doc, "apiVersion") == "v1"
}

func isKubeKeyV4(doc *yaml.Node) bool {
	version := topLevel(doc, "apiVersion")
	if version == "" {
		return isKind(doc, "Config")
	}
	return version == "kubekey.kubesphere.io/v1" && (isKind(doc, "Config") || isKind(doc, "Inventory") || isKind(doc, "Playbook"))
}

// document picks the one document of the wanted kind, and names those it skips.
func (r *report) document(docs []*yaml.Node, kind string, warnOfOthers bool) *yaml.Node {
	var found *yaml.Node
	for _, doc := range docs {
		switch wanted := isKind(doc, kind); {
		case wanted && found != nil:
			r.errorAt(doc.Line, "kind", "a second %s (the first is on line %d); keep one in each file", kind, found.Line)
		case wanted:
			found = doc
		case warnOfOthers:
			r.warnings = r.add(r.warnings, doc.Line, "kind", skippedDocument(doc))
		}
	}
	if found == nil {
		r.warnings = nil
		r.lacksKind(docs, kind)
	}
	return found
}

// lacksKind says what the file is instead.
func (r *report) lacksKind(docs []*yaml.Node, kind string) {
	var others []string
	for _, doc := range docs {
		if other := topLevel(doc, "kind"); other != "" && len(others) < 5 {
			others = append(others, other)
		}
	}
	needed := "a document with kind: " + kind + " is needed"
	switch v4 := slices.IndexFunc(docs, isKubeKeyV4); {
	case len(docs) == 0:
		r.errorAt(1, "", "the file is empty; it needs a document with kind: %s", kind)
	case v4 >= 0:
		r.errorAt(docs[v4].Line, "kind", "found %s, a file of KubeKey v4, but kk reads those of KubeKey v3 and %s; "+
			"start from kk create config or kk create manifest, and copy your hosts and versions over", topLevel(docs[v4], "kind"), needed)
	case isKubeconfig(docs[0]):
		r.errorAt(docs[0].Line, "kind", "found Config, a kubeconfig, but %s; check that this is the right file", needed)
	case len(others) > 0:
		r.errorAt(docs[0].Line, "kind", "found %s, but %s; check that this is the right file", strings.Join(others, ", "), needed)
	default:
		r.errorAt(docs[0].Line, "kind", "is missing; the file needs the line kind: %s, not indented", kind)
	}
}

func skippedDocument(doc *yaml.Node) string {
	kind := topLevel(doc, "kind")
	switch {
	case kind == "":
		return "a document without a kind is skipped; if it belongs to the one above, remove the --- between them"
	case kind == "ClusterConfiguration", kind == "ConfigMap":
		return fmt.Sprintf("the %s document is skipped: kk does not install KubeSphere; install its chart under spec.addons", kind)
	case isKubeKeyV4(doc):
		return fmt.Sprintf("the %s document is skipped: it is KubeKey v4's, which kk does not read; remove it", kind)
	}
	return fmt.Sprintf("the %s document is skipped; to apply it, list it under spec.addons", kind)
}
