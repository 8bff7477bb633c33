package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
)

// preview is an object as it is, if it exists, and as applying would leave it.
type preview struct {
	live, applied []byte
	// lacks says that its kind or namespace does not exist yet. Then applied is only what the manifest says.
	lacks error
}

// preview asks the API server about each object of a manifest.
func (a Apply) preview(ctx context.Context, c Client, text []byte) ([]preview, error) {
	objects, err := manifest.Parse(text)
	if err != nil {
		return nil, action.Permanent(fmt.Errorf("cannot read the manifest: %w", err))
	}
	namespace, err := c.defaultNamespace(ctx)
	if err != nil {
		return nil, err
	}
	groups := map[string]func() (*group, error){}
	previews := make([]preview, len(objects))
	var g errgroup.Group
	g.SetLimit(requestsAtOnce)
	for i, o := range objects {
		if groups[o.APIVersion] == nil {
			groups[o.APIVersion] = sync.OnceValues(func() (*group, error) { return Get[group](ctx, c, Ref{GroupVersion: o.APIVersion}) })
		}
		kinds := groups[o.APIVersion]
		g.Go(func() error {
			served, err := kinds()
			if err == nil {
				previews[i], err = a.previewOne(ctx, c, o, served.locate(o, cmp.Or(a.Namespace, namespace)))
			}
			return err
		})
	}
	return previews, g.Wait()
}

func (a Apply) previewOne(ctx context.Context, c Client, o manifest.Object, at Ref) (preview, error) {
	text, err := manifest.Objects{o}.Text()
	if err != nil {
		return preview{}, action.Permanent(err)
	}
	if at.Plural == "" {
		return preview{applied: text, lacks: fmt.Errorf("the cluster has no kind %s in %s", o.Kind, o.APIVersion)}, nil
	}
	var p preview
	var g errgroup.Group
	g.Go(func() (err error) {
		p.live, err = c.ask(ctx, Request{Verb: VerbGet, Ref: at}, answerTime)
		return unlessAbsent(err)
	})
	if a.onlyAmiss && g.Wait() == nil && !mayBeAmiss(o, text, p.live) {
		return preview{}, nil
	}
	g.Go(func() (err error) {
		p.applied, err = c.ask(ctx, Request{Verb: VerbPreview, Ref: at, Body: text, Manager: a.manager()}, answerTime)
		if HasCode(err, http.StatusNotFound) {
			p.applied, p.lacks, err = text, err, nil
		}
		return err
	})
	err = g.Wait()
	// A webhook that is down, perhaps until this run has mended it, need not be asked about an object that is as wanted.
	if HasCode(err, http.StatusInternalServerError) && says(p.live, text) {
		return preview{}, nil
	}
	if err != nil {
		return preview{}, fmt.Errorf("%s: %w", o.ID(), err)
	}
	return p, nil
}

// Locate returns where an object is, or a zero Ref if the cluster lacks its kind.
func (c Client) Locate(ctx context.Context, o manifest.Object) (Ref, error) {
	served, err := Get[group](ctx, c, Ref{GroupVersion: o.APIVersion})
	return served.locate(o, ""), err
}

// group lists the kinds of one apiVersion.
type group struct {
	Resources []struct {
		Name, Kind string
		Namespaced bool
	}
}

// locate returns where an object is, or a zero Ref if the group lacks its kind.
func (g *group) locate(o manifest.Object, namespace string) Ref {
	if g == nil {
		return Ref{}
	}
	for _, r := range g.Resources {
		if isSubresource := strings.Contains(r.Name, "/"); r.Kind != o.Kind || isSubresource {
			continue
		}
		at := Ref{GroupVersion: o.APIVersion, Plural: r.Name, Name: o.Name}
		if r.Namespaced {
			at.Namespace = cmp.Or(o.Namespace, namespace)
		}
		return at
	}
	return Ref{}
}
