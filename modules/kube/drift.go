package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/runtime"
)

// mend compares the objects of a release that is as wanted with those that Helm made for it.
func (r Release) mend(ctx context.Context, h *runtime.Host, last *Revision) (action.Plan, error) {
	var release struct{ Manifest string }
	if err := decodeRelease(last.Data.Release, &release); err != nil {
		return action.Plan{}, fmt.Errorf("reading %s: %w", last.Object, err)
	}
	previews, err := Apply{API: r.API, Namespace: r.Namespace, onlyAmiss: true}.preview(ctx, r.API.On(h), []byte(release.Manifest))
	if err != nil {
		return action.Plan{}, err
	}
	var diff strings.Builder
	for _, p := range previews {
		differs, err := objectDiff(p.live, p.applied, false)
		if err != nil {
			return action.Plan{}, err
		}
		diff.WriteString(differs)
	}
	if diff.Len() == 0 {
		return action.Plan{}, nil
	}
	return action.Change(diff.String(), func(ctx context.Context) error { return r.rollBack(ctx, h, last) }), nil
}

// ephemeral kinds may be removed by the cluster once they have done their work.
var ephemeral = []string{"Job", "Pod"}

// mayBeAmiss reports whether a live object, which may be absent, is worth the server's preview. One that
// a controller writes to, as an autoscaler or a webhook's issuer does, counts only if kubectl has too.
func mayBeAmiss(o manifest.Object, wanted, live []byte) bool {
	if live == nil {
		return !slices.Contains(ephemeral, o.Kind)
	}
	var object struct {
		Metadata struct {
			ManagedFields []struct{ Manager, Subresource string }
		}
	}
	_ = json.Unmarshal(live, &object) // what cannot be read has no other writer
	var byPerson, byController bool
	for _, m := range object.Metadata.ManagedFields {
		switch {
		case strings.HasPrefix(m.Manager, "kubectl"):
			byPerson = true
		case m.Manager != "helm" && m.Subresource != "status":
			byController = true
		}
	}
	if byController && !byPerson {
		return false
	}
	return !says(live, wanted)
}

// says is [holds] for texts.
func says(live, wanted []byte) bool {
	var want, has yaml.Node
	return live != nil && yaml.Unmarshal(wanted, &want) == nil && yaml.Unmarshal(live, &has) == nil && holds(&has, &want)
}

// holds reports whether has says all that want does, in the same words.
func holds(has, want *yaml.Node) bool {
	switch {
	case want.ShortTag() == "!!null":
		return true
	case has == nil:
		return want.Kind != yaml.ScalarNode && len(want.Content) == 0
	case want.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(want.Content, 2) {
			if !holds(manifest.Field(has, pair[0].Value), pair[1]) {
				return false
			}
		}
		return true
	}
	return has.Value == want.Value && slices.EqualFunc(has.Content, want.Content, holds)
}
