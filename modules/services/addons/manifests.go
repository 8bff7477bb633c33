package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// groundKinds are those, in this order, that must exist before the API server takes objects that name them.
var groundKinds = []string{"Namespace", "CustomResourceDefinition", "ServiceAccount", "PriorityClass", "RuntimeClass"}

// manifests applies an add-on's objects in two goes.
type manifests struct {
	ground kube.Apply
	// rest is nil if there are no other objects.
	rest *kube.Apply
	// definitions are the CRDs.
	definitions []kube.Ref
}

func (a addon) manifests() (action.Action, error) {
	objects, err := a.objects()
	if err != nil {
		return nil, err
	}
	ground, rest := objects.Split(func(o manifest.Object) bool { return slices.Contains(groundKinds, o.Kind) })
	slices.SortStableFunc(ground, func(a, b manifest.Object) int {
		return slices.Index(groundKinds, a.Kind) - slices.Index(groundKinds, b.Kind)
	})
	var m manifests
	for _, o := range ground {
		if o.Kind == "CustomResourceDefinition" {
			m.definitions = append(m.definitions, crds.Named(o.Name))
		}
	}
	if m.ground, err = a.apply("first.yaml", ground); err != nil || len(rest) == 0 {
		return m, err
	}
	others, err := a.apply("rest.yaml", rest)
	m.rest = &others
	return m, err
}

// objects returns all that the add-on applies, its namespace included.
func (a addon) objects() (manifest.Objects, error) {
	var all manifest.Objects
	for _, source := range a.Sources.YAML.Path {
		objects, err := a.read(source)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	if len(all) == 0 {
		return nil, errors.New("yaml.path holds no objects")
	}
	all.DefaultNamespace(a.Namespace)
	if slices.ContainsFunc(all, func(o manifest.Object) bool { return o.ID() == "Namespace/"+a.Namespace }) {
		return all, nil
	}
	namespace, err := manifest.Parse(fmt.Appendf(nil, "apiVersion: v1\nkind: Namespace\nmetadata: {name: %q}", a.Namespace))
	return append(namespace, all...), err
}

func (a addon) read(source string) (manifest.Objects, error) {
	if !artifact.IsURL(source) {
		return manifest.ReadFiles(source, a.Sources.YAML.Values)
	}
	text, err := a.stock.Source(artifact.URLFile(source)).ReadAll()
	if err != nil {
		return nil, err
	}
	return manifest.Read(download.Public(source), text, a.Sources.YAML.Values)
}

func (a addon) apply(name string, objects manifest.Objects) (kube.Apply, error) {
	text, err := objects.Text()
	// The objects may be Secrets.
	file := action.Copy{Source: action.Bytes(text), Dest: kube.ConfigPath("addons/" + a.Name + "/" + name), Mode: 0o600, Scope: kube.Scope, Secret: true}
	return kube.Apply{API: a.api, Manifest: file, Manager: "addon-" + a.Name}, err
}

// Plan implements [action.Action].
func (m manifests) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	ground, err := m.ground.Plan(ctx, h)
	if m.rest == nil || (err != nil && !errors.Is(err, action.ErrNotYet)) {
		return ground, err
	}
	rest, restErr := m.rest.Plan(ctx, h)
	if err == nil && ground.Apply == nil {
		return rest, restErr
	}
	// Whether the API server takes the rest shows only once the ground is laid.
	return action.Change(ground.Diff+rest.Diff, func(ctx context.Context) error {
		if _, err := ground.Apply(ctx); err != nil {
			return err
		}
		if len(m.definitions) > 0 {
			if err := action.Do(ctx, h, kube.Wait{API: m.ground.API, For: "the CRDs to be served", On: []kube.Ref{crds}, Until: m.established}); err != nil {
				return err
			}
		}
		return action.Do(ctx, h, m.rest)
	}), err
}

var crds = kube.Ref{GroupVersion: "apiextensions.k8s.io/v1", Plural: "customresourcedefinitions"}

type definition struct {
	kube.Object
	Status struct{ Conditions []kube.Condition }
}

func (m manifests) established(ctx context.Context, c kube.Client) error {
	found, err := kube.List[definition](ctx, c, m.definitions...)
	for _, d := range found {
		if !slices.ContainsFunc(d.Status.Conditions, func(c kube.Condition) bool { return c.Type == "Established" && c.Status == "True" }) {
			return fmt.Errorf("%s has the conditions %v", d.Object, d.Status.Conditions)
		}
	}
	return err
}
