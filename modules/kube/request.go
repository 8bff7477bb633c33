package kube

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"net/url"
	"path"
	"strings"
)

// Carrier takes requests to an API server. The caller closes the answer. A request
// that the server refuses gives a [*StatusError]. Where there is no cluster yet,
// the error wraps [action.ErrNotYet].
type Carrier interface {
	Carry(ctx context.Context, r Request) (io.ReadCloser, error)
}

// Verb is what a request does.
type Verb string

// The verbs.
const (
	VerbGet    Verb = "get"
	VerbWatch  Verb = "watch"
	VerbCreate Verb = "create"
	VerbDelete Verb = "delete"
	// VerbPatch merges JSON into an object.
	VerbPatch Verb = "patch"
	// VerbPreview asks what a server-side apply of YAML would make of an object.
	VerbPreview Verb = "preview"
)

// Request is one request.
type Request struct {
	Verb Verb
	Ref
	Subresource string
	// Body may hold secrets.
	Body []byte
	// Manager owns the fields of a preview.
	Manager string
	// AtOnce deletes a pod without waiting for its kubelet.
	AtOnce bool
	// Endpoint, such as /readyz, is asked in place of an object.
	Endpoint string
	// Server is asked in place of the kubeconfig's. With Unverified, its certificate is not checked.
	Server     netip.AddrPort
	Unverified bool
	// Anonymous leaves out the login. Only the tunnel can.
	Anonymous bool
}

// URL returns the path and the query.
func (r Request) URL() string {
	if r.Endpoint != "" {
		return r.Endpoint
	}
	query := url.Values{}
	set := func(key, value string) {
		if value != "" {
			query.Set(key, value)
		}
	}
	switch {
	case r.Verb == VerbWatch:
		set("watch", "true")
		if r.Name != "" {
			r.Name, r.Fields = "", "metadata.name="+r.Name
		}
	case r.Verb == VerbPreview:
		query = url.Values{"dryRun": {"All"}, "force": {"true"}, "fieldValidation": {"Ignore"}, "fieldManager": {r.Manager}}
	case r.AtOnce:
		set("gracePeriodSeconds", "0")
	}
	set("labelSelector", r.Labels)
	set("fieldSelector", r.Fields)
	return strings.TrimSuffix(path.Join(r.path(), r.Subresource)+"?"+query.Encode(), "?")
}

// StatusError is a server's refusal.
type StatusError struct {
	// Code is HTTP's. It may be 0 for one that kk has no use for.
	Code    int
	Message string
}

func (e *StatusError) Error() string { return e.Message }

// HasCode reports whether the server refused a request with that HTTP status.
func HasCode(err error, code int) bool {
	refused, ok := errors.AsType[*StatusError](err)
	return ok && refused.Code == code
}
