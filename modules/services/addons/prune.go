package addons

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
)

// entry names an object that an add-on has applied.
type entry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// is holds across the versions of a group.
func (e entry) is(other entry) bool {
	group := func(e entry) string { return e.APIVersion[:strings.LastIndexByte(e.APIVersion, '/')+1] }
	return group(e) == group(other) && e.Kind == other.Kind && e.Namespace == other.Namespace && e.Name == other.Name
}

// holdsData lists the kinds whose deletion would take users' data along.
var holdsData = []string{"Namespace", "CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume"}

// ledger is the ConfigMap that lists an add-on's objects.
func (a addon) ledger() kube.Ref {
	return kube.ConfigMaps.In(kube.SystemNamespace).Named("kubekeel-addon-" + a.Name)
}

// entries returns what the ledger has, and what the manifests have now.
func (a addon) entries(ctx context.Context, c kube.Client) (noted, present []entry, err error) {
	if len(a.Sources.YAML.Path) > 0 {
		objects, err := a.objects()
		if err != nil {
			return nil, nil, action.Permanent(err)
		}
		for _, o := range objects {
			present = append(present, entry{o.APIVersion, o.Kind, o.Namespace, o.Name})
		}
	}
	m, err := kube.Get[kube.ConfigMap](ctx, c, a.ledger())
	switch {
	case m == nil:
		return nil, present, err
	case m.Data["format"] != "1":
		return nil, nil, refusal.New("A newer kk wrote it: use that version or a later one.", "%s has format %q, and this kk knows only format 1", m.Object, m.Data["format"])
	}
	if err := json.Unmarshal([]byte(m.Data["objects"]), &noted); err != nil {
		return nil, nil, action.Permanent(fmt.Errorf("cannot read %s: %w\n  Delete it; kk then notes the add-on's objects anew.", m.Object, err))
	}
	return noted, present, nil
}

func (a addon) note(ctx context.Context, c kube.Client, entries []entry) error {
	list, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	quoted, err := json.Marshal(string(list))
	if err != nil {
		return err
	}
	body := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q},"data":{"format":"1","objects":%s}}`, a.ledger().Name, quoted)
	if old, err := kube.Get[kube.Object](ctx, c, a.ledger()); err != nil {
		return err
	} else if old != nil {
		return c.Patch(ctx, a.ledger(), body)
	}
	return c.Send(ctx, kube.Request{Verb: kube.VerbCreate, Ref: a.ledger().Named(""), Body: body})
}

func without(entries, others []entry) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return slices.ContainsFunc(others, e.is) })
}

// noteNew precedes the apply, so that no interruption leaves an object unlisted.
func (a addon) noteNew(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	c := a.api.On(h)
	noted, present, err := a.entries(ctx, c)
	all := append(without(noted, present), present...)
	if err != nil || !slices.ContainsFunc(present, func(e entry) bool { return !slices.Contains(noted, e) }) {
		return action.Plan{}, err
	}
	return action.Change("list the add-on's objects in "+a.ledger().String()+"\n", func(ctx context.Context) error { return a.note(ctx, c, all) }), nil
}

// prune follows all add-ons, since an object may have moved to another.
func (a addon) prune(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	c := a.api.On(h)
	noted, present, err := a.entries(ctx, c)
	left := without(noted, present)
	if err != nil || len(left) == 0 {
		return action.Plan{}, err
	}
	doomed := kube.Delete{API: a.api}
	for _, e := range left {
		at, err := a.locateOwn(ctx, c, e, present)
		switch {
		case err != nil:
			return action.Plan{}, err
		case at.Name == "":
		case slices.Contains(holdsData, e.Kind):
			report.Warnf(ctx, "%s %s has left the add-on, and stays, since it may hold data; delete it yourself", e.Kind, e.Name)
		default:
			doomed.Objects = append(doomed.Objects, at)
		}
	}
	deletion, err := doomed.Plan(ctx, h)
	return action.Change(deletion.Diff+"update "+a.ledger().String()+"\n", func(ctx context.Context) error {
		if err := action.Do(ctx, h, doomed); err != nil {
			return err
		}
		return a.note(ctx, c, present)
	}), err
}

// locateOwn returns a zero Ref unless the object exists, is this add-on's alone, and is not wanted under another entry.
func (a addon) locateOwn(ctx context.Context, c kube.Client, e entry, present []entry) (kube.Ref, error) {
	at, err := c.Locate(ctx, manifest.Object{APIVersion: e.APIVersion, Kind: e.Kind, Namespace: e.Namespace, Name: e.Name})
	// An entry has the add-on's namespace even if its kind has none.
	isSame := func(other entry) bool {
		other.Namespace = e.Namespace
		return at.Namespace == "" && e.is(other)
	}
	if err != nil || at.Name == "" || slices.ContainsFunc(present, isSame) {
		return kube.Ref{}, err
	}
	live, err := kube.Get[struct {
		Metadata struct{ ManagedFields []struct{ Manager string } }
	}](ctx, c, at)
	if live == nil {
		return kube.Ref{}, err
	}
	for _, f := range live.Metadata.ManagedFields {
		if strings.HasPrefix(f.Manager, "kubekeel") && f.Manager != "kubekeel-addon-"+a.Name {
			return kube.Ref{}, nil
		}
	}
	return at, nil
}
