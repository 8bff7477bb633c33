package kube

import (
	"net/url"
	"path"
	"strings"
)

// Ref names one object, or without a Name those of a kind that its other fields select.
type Ref struct {
	// GroupVersion is like v1 or apps/v1, and Plural like pods.
	GroupVersion, Plural string
	// Namespace is empty for all, and for a kind that has none.
	Namespace, Name string
	// Labels and Fields are selectors.
	Labels, Fields string
	// below is a path under the object.
	below string
}

// The kinds that several modules ask about.
var (
	Nodes       = Ref{GroupVersion: "v1", Plural: "nodes"}
	Pods        = Ref{GroupVersion: "v1", Plural: "pods"}
	Services    = Ref{GroupVersion: "v1", Plural: "services"}
	ConfigMaps  = Ref{GroupVersion: "v1", Plural: "configmaps"}
	Secrets     = Ref{GroupVersion: "v1", Plural: "secrets"}
	Deployments = Ref{GroupVersion: "apps/v1", Plural: "deployments"}
	DaemonSets  = Ref{GroupVersion: "apps/v1", Plural: "daemonsets"}
	Budgets     = Ref{GroupVersion: "policy/v1", Plural: "poddisruptionbudgets"}
)

// SystemNamespace holds the cluster's own objects.
const SystemNamespace = "kube-system"

// Proxy and ProxyConfig are kube-proxy's objects.
var (
	Proxy       = DaemonSets.In(SystemNamespace).Named("kube-proxy")
	ProxyConfig = ConfigMaps.In(SystemNamespace).Named("kube-proxy")
)

// In narrows r to a namespace.
func (r Ref) In(namespace string) Ref {
	r.Namespace = namespace
	return r
}

// Named narrows r to one object.
func (r Ref) Named(name string) Ref {
	r.Name = name
	return r
}

// Under leads to a path below the object, such as a node's proxy/configz.
func (r Ref) Under(path string) Ref {
	r.below = path
	return r
}

// Labelled narrows r by a selector of labels.
func (r Ref) Labelled(selector string) Ref {
	r.Labels = selector
	return r
}

// OnNode narrows r to the pods of a node.
func (r Ref) OnNode(name string) Ref {
	r.Fields = "spec.nodeName=" + name
	return r
}

// String is as kubectl takes it, such as daemonset/kube-proxy.
func (r Ref) String() string {
	if r.Name == "" {
		return r.Plural
	}
	return strings.TrimSuffix(r.Plural, "s") + "/" + r.Name
}

func (r Ref) path() string {
	parts := []string{"/apis", r.GroupVersion}
	if !strings.Contains(r.GroupVersion, "/") {
		parts[0] = "/api"
	}
	if r.Namespace != "" {
		parts = append(parts, "namespaces", url.PathEscape(r.Namespace))
	}
	return path.Join(append(parts, r.Plural, url.PathEscape(r.Name), r.below)...)
}
