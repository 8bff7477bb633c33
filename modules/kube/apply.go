package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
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
	// Secret names the objects that change, and shows nothing of them.
	Secret bool

	// onlyAmiss leaves out of a preview the objects that are as the manifest says.
	onlyAmiss bool
}

// Plan implements [action.Action].
func (a Apply) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	text, err := a.Manifest.Source.ReadAll()
	if err != nil {
		return action.Plan{}, action.Permanent(err)
	}
	diff, err := a.diff(ctx, a.API.On(h), text)
	if errors.Is(err, action.ErrNotYet) {
		return action.Plan{Diff: manifestDiff(a.Manifest.Dest, text, a.Secret)}, err
	}
	if err != nil || diff == "" {
		return action.Plan{}, err
	}
	return action.Plan{Diff: diff, Apply: func(ctx context.Context) (action.Result, error) {
		if err := action.Do(ctx, h, a.Manifest); err != nil {
			return action.Result{}, err
		}
		return h.Run(ctx, remote.Command{Args: a.API.Command(append(applyArgs(a.manager(), a.Namespace), "-f", a.Manifest.Dest)...), Env: lessGarbage})
	}}, nil
}

// Try returns nil if the API server would take the manifest. It changes nothing.
func (a Apply) Try(ctx context.Context, c Client) error {
	text, err := a.Manifest.Source.ReadAll()
	if err != nil {
		return action.Permanent(err)
	}
	previews, err := a.preview(ctx, c, text)
	for _, p := range previews {
		err = cmp.Or(err, p.lacks)
	}
	return err
}

func (a Apply) manager() string { return strings.TrimSuffix("kubekeel-"+a.Manager, "-") }

func applyArgs(manager, namespace string) []string {
	// The server checks the fields itself, and kubectl then downloads no schema.
	args := []string{"apply", "--server-side", "--validate=false", "--force-conflicts", "--field-manager", manager}
	if namespace != "" {
		args = append(args, "--namespace", namespace)
	}
	return args
}

func (a Apply) diff(ctx context.Context, c Client, text []byte) (string, error) {
	if a.Missing {
		return manifestDiff(a.Manifest.Dest, text, a.Secret), nil
	}
	previews, err := a.preview(ctx, c, text)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, p := range previews {
		diff, err := objectDiff(p.live, p.applied, a.Secret)
		if err != nil {
			return "", err
		}
		all.WriteString(diff)
	}
	return all.String(), nil
}

// Delete removes the named objects that exist.
type Delete struct {
	API     API
	Objects []Ref
}

// Plan implements [action.Action].
func (d Delete) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	c := d.API.On(h)
	found, err := List[Object](ctx, c, d.Objects...)
	if errors.Is(err, action.ErrNotYet) {
		return action.Plan{}, nil // no cluster, so no objects
	}
	if err != nil || len(found) == 0 {
		return action.Plan{}, err
	}
	var diff strings.Builder
	for _, o := range found {
		diff.WriteString("delete " + o.String() + "\n")
	}
	return action.Change(diff.String(), func(ctx context.Context) error {
		for _, r := range d.Objects {
			if err := c.Delete(ctx, r); err != nil {
				return err
			}
		}
		return action.Do(ctx, h, Wait{API: d.API, For: "the objects to go", On: d.Objects, Until: d.gone})
	}), nil
}

func (d Delete) gone(ctx context.Context, c Client) error {
	left, err := List[Object](ctx, c, d.Objects...)
	if len(left) > 0 {
		return fmt.Errorf("%s is held by its finalizers", left[0])
	}
	return err
}
