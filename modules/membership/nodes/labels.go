package nodes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	// These annotations list what kk set, so that it can take back that and no more.
	labelsAnnotation = "kubekeel.io/labels"
	taintsAnnotation = "kubekeel.io/taints"

	patchesAtOnce = 4
)

// nodePatch is a JSON merge patch, in which null removes a key.
type nodePatch struct {
	Metadata struct {
		// ResourceVersion keeps a list of taints from overwriting a newer one.
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Labels          map[string]*string `json:"labels"`
		Annotations     map[string]string  `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Taints []kube.Taint `json:"taints,omitzero"`
	} `json:"spec"`
}

func label(api kube.API, again func(*runtime.Host) bool) action.Action {
	return action.Func(func(ctx context.Context, master *runtime.Host) (action.Plan, error) {
		rt := master.Runtime()
		nodes, err := api.On(master).Nodes(ctx)
		patches := patchesFor(again, rt, nodes)
		if err != nil || len(patches) == 0 {
			return action.Plan{}, err
		}
		var diff strings.Builder
		for _, p := range patches {
			fmt.Fprintf(&diff, "%s: %s\n", p.node, strings.Join(p.changes, ", "))
		}
		return action.Change(diff.String(), func(ctx context.Context) error {
			var g errgroup.Group
			g.SetLimit(patchesAtOnce)
			for _, p := range patches {
				g.Go(func() error {
					text, err := json.Marshal(p.patch)
					if err != nil {
						return err
					}
					return api.On(master).Patch(ctx, kube.Nodes.Named(p.node), text)
				})
			}
			return g.Wait()
		}), nil
	})
}

// pending is the patch that a node needs.
type pending struct {
	node    string
	patch   nodePatch
	changes []string
}

func patchesFor(again func(*runtime.Host) bool, rt *runtime.Runtime, nodes []kube.Node) (all []pending) {
	for _, node := range nodes {
		_, labelled := node.Metadata.Annotations[labelsAnnotation]
		if h := rt.Host(node.Metadata.Name); h != nil && (!labelled || again(h)) {
			if patch, changes := patchFor(node, h.Host); changes != nil {
				all = append(all, pending{h.Name, patch, changes})
			}
		}
	}
	return all
}

// patchFor returns what makes node match h, and that in words; nil words mean nothing to do.
func patchFor(node kube.Node, h config.Host) (patch nodePatch, changes []string) {
	labels := map[string]string{}
	maps.Copy(labels, h.Labels)
	if h.Has(config.RoleWorker) {
		labels["node-role.kubernetes.io/worker"] = ""
	}
	keys := slices.Sorted(maps.Keys(labels))
	patch.Metadata.Labels = map[string]*string{}
	for _, key := range keys {
		if old, ok := node.Metadata.Labels[key]; !ok || old != labels[key] {
			patch.Metadata.Labels[key] = new(labels[key])
			changes = append(changes, "label "+key+"="+labels[key])
		}
	}
	for _, key := range strings.Fields(node.Metadata.Annotations[labelsAnnotation]) {
		if _, ok := node.Metadata.Labels[key]; ok && !slices.Contains(keys, key) {
			patch.Metadata.Labels[key] = nil
			changes = append(changes, "remove label "+key)
		}
	}

	merged, ids, taintChanges := mergeTaints(node.Spec.Taints, taints(h), strings.Fields(node.Metadata.Annotations[taintsAnnotation]))
	if taintChanges != nil {
		patch.Spec.Taints, patch.Metadata.ResourceVersion = merged, node.Metadata.ResourceVersion
		changes = append(changes, taintChanges...)
	}

	patch.Metadata.Annotations = map[string]string{labelsAnnotation: strings.Join(keys, " "), taintsAnnotation: strings.Join(ids, " ")}
	for key, value := range patch.Metadata.Annotations {
		if changes == nil && node.Metadata.Annotations[key] != value {
			changes = append(changes, "note which labels and taints are kk's")
		}
	}
	return patch, changes
}

func taintID(t kube.Taint) string { return t.Key + ":" + t.Effect }

// mergeTaints keeps others' taints, drops those that kk set before and no longer wants, and adds the wanted.
func mergeTaints(live, wanted []kube.Taint, before []string) (merged []kube.Taint, ids, changes []string) {
	for _, t := range wanted {
		ids = append(ids, taintID(t))
		if !slices.ContainsFunc(live, func(l kube.Taint) bool { return taintID(l) == taintID(t) && l.Value == t.Value }) {
			changes = append(changes, "taint "+config.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}.String())
		}
	}
	merged = slices.Clone(wanted)
	for _, t := range live {
		switch id := taintID(t); {
		case slices.Contains(ids, id):
		case slices.Contains(before, id):
			changes = append(changes, "remove taint "+id)
		default:
			merged = append(merged, t)
		}
	}
	return merged, ids, changes
}
