package kube

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"text/template"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Manifest returns the file, in /etc/kubernetes, that a template renders to.
func Manifest(name string, t *template.Template, data any) action.Copy {
	return action.Template{Template: t, Data: data, Dest: ConfigPath(name), Mode: 0o644, Scope: Scope}.Copy()
}

// Apply sends a manifest to the host and applies it there, server-side. It has
// nothing to do when the API server says that applying would change nothing.
type Apply struct {
	API      API
	Manifest action.Copy
	// Namespace is for objects that name none.
	Namespace string
	// Manager owns the fields. Two manifests that each set part of one object
	// need different managers. The default is "kubekeel".
	Manager string
	// Missing says that an object is known not to exist, so the server need not be asked.
	Missing bool
	// Seen is an earlier look. If it shows the manifest in force, the server is not asked either.
	Seen Snapshot
}

// Plan implements [action.Action].
func (a Apply) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	text, err := a.Manifest.Source.ReadAll()
	if err != nil {
		return action.Plan{}, action.Permanent(err)
	}
	diff, err := a.diff(ctx, h, text)
	if errors.Is(err, action.ErrNotYet) {
		return action.Plan{Diff: manifestDiff(a.Manifest.Dest, text)}, err
	}
	if err != nil || diff == "" {
		return action.Plan{}, err
	}
	return action.Plan{Diff: diff, Apply: func(ctx context.Context) (action.Result, error) {
		if err := action.Do(ctx, h, a.Manifest); err != nil {
			return action.Result{}, err
		}
		return h.Run(ctx, remote.Command{Args: a.API.Command(a.applyArgs("-f", a.Manifest.Dest)...)})
	}}, nil
}

// Try returns nil if the API server would take the manifest. It changes nothing.
func (a Apply) Try(ctx context.Context, h *runtime.Host) error {
	text, err := a.Manifest.Source.ReadAll()
	if err != nil {
		return action.Permanent(err)
	}
	if a.Seen.inForce(text, a.manager()) {
		return nil
	}
	_, err = a.preview(ctx, h, text)
	return err
}

func (a Apply) preview(ctx context.Context, h *runtime.Host, text []byte) ([]byte, error) {
	return a.API.Kubectl(ctx, h, bytes.NewReader(text), a.applyArgs("--dry-run=server", "-o", "json", "-f", "-")...)
}

func (a Apply) manager() string { return strings.TrimSuffix("kubekeel-"+a.Manager, "-") }

func (a Apply) applyArgs(more ...string) []string {
	// The server checks the fields itself, and kubectl then downloads no schema.
	return a.inNamespace(append([]string{"apply", "--server-side", "--validate=false", "--force-conflicts", "--field-manager", a.manager()}, more...))
}

func (a Apply) inNamespace(args []string) []string {
	if a.Namespace == "" {
		return args
	}
	return append(args, "--namespace", a.Namespace)
}

func (a Apply) diff(ctx context.Context, h *runtime.Host, text []byte) (string, error) {
	if a.Missing {
		return manifestDiff(a.Manifest.Dest, text), nil
	}
	if a.Seen.inForce(text, a.manager()) {
		return "", nil
	}
	var live, merged []byte
	var liveErr, mergedErr error
	var wg sync.WaitGroup
	wg.Go(func() {
		live, liveErr = a.API.Kubectl(ctx, h, bytes.NewReader(text), a.inNamespace([]string{"get", "--ignore-not-found", "-o", "json", "-f", "-"})...)
	})
	merged, mergedErr = a.preview(ctx, h, text)
	wg.Wait()
	if liveErr != nil && !UnknownKind(liveErr) {
		return "", liveErr
	}
	if mergedErr != nil {
		// Objects can depend on a kind or a namespace that does not exist yet.
		if UnknownKind(mergedErr) || missingNamespace(mergedErr) {
			return manifestDiff(a.Manifest.Dest, text), nil
		}
		return "", mergedErr
	}
	return objectDiff(live, merged)
}

func missingNamespace(err error) bool {
	exit, ok := errors.AsType[*runtime.ExitError](err)
	return ok && bytes.Contains(exit.Output.Stderr, []byte("(NotFound): namespaces"))
}

// Patch merges JSON, which may hold secrets, into an object.
func (a API) Patch(ctx context.Context, h *runtime.Host, namespace, object string, patch []byte) error {
	_, err := h.Run(ctx, remote.Command{
		// kubectl opens /dev/stdin anew, which works only on a pipe.
		Script: `cat | "$@"`,
		Args:   a.Command("patch", "--namespace="+namespace, object, "--type=merge", "--patch-file=/dev/stdin"),
		Stdin:  bytes.NewReader(patch),
	})
	return err
}

// Delete removes the named objects that exist.
type Delete struct {
	API       API
	Namespace string
	// Objects are of the form kind/name.
	Objects []string
}

// Plan implements [action.Action].
func (d Delete) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	args := append([]string{"--namespace=" + d.Namespace}, d.Objects...)
	found, err := List[Object](ctx, d.API, h, args...)
	if errors.Is(err, action.ErrNotYet) || UnknownKind(err) {
		return action.Plan{}, nil // no cluster or no such kind, so no objects
	}
	if err != nil || len(found) == 0 {
		return action.Plan{}, err
	}
	var diff strings.Builder
	for _, o := range found {
		diff.WriteString("delete " + o.String() + "\n")
	}
	return action.Plan{Diff: diff.String(), Apply: func(ctx context.Context) (action.Result, error) {
		return h.Run(ctx, remote.Command{Args: d.API.Command(append([]string{"delete", "--ignore-not-found"}, args...)...)})
	}}, nil
}
