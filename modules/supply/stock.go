// Package supply finds out which programs, charts and images the hosts lack, and has them at hand.
package supply

import (
	"context"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/supply/relay"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Stock is what a run has for its hosts. Only [Stock.Check] fills it.
type Stock struct {
	want     plan.Cluster
	now      *progress.Hosts
	supplier Supplier

	// balancer is the file's, as MetalLB's check has settled it.
	balancer config.LoadBalancer
	lacking  task.PerHost[[]artifact.Item]
	// bundle holds, verified, every item that some host lacks.
	bundle *artifact.Bundle
	// kept holds the charts and manifests that only the control planes have, by their paths there.
	kept map[string][]byte
	// addons is the digest of the add-ons, unless the hosts have that already.
	addons string
	crictl task.PerHost[bool]
	relay  *relay.Relay

	registryCertificate registryCertificate
}

// New returns an empty Stock.
func New(want plan.Cluster, now *progress.Hosts, supplier Supplier) *Stock {
	return &Stock{want: want, now: now, supplier: supplier, balancer: want.LoadBalancer}
}

// supplyTimeout leaves time for a download over a slow line.
const supplyTimeout = 6 * time.Hour

// Check lists what each host lacks and verifies just that, so a run that sends
// nothing reads nothing. It follows the check that settles the balancer.
func (s *Stock) Check(balancer func() config.LoadBalancer) pipeline.Module {
	return pipeline.Module{
		Name:     "artifact",
		Required: true,
		Tasks: []task.Task{
			task.LocalTask{Name: "addons", Desc: "Find the add-ons' images", Timeout: supplyTimeout, Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
				s.balancer = balancer()
				return action.Plan{}, s.discover(ctx, rt)
			}},
			task.RemoteTask{Name: "inventory", Desc: "List what the hosts lack", Action: action.Look(s.takeInventory)},
			task.LocalTask{Name: "verify", Desc: "Verify what will be sent", Timeout: supplyTimeout, Plan: s.verify},
		},
	}
}

func (s *Stock) verify(ctx context.Context, rt *runtime.Runtime) (_ action.Plan, err error) {
	var all []artifact.Item
	for _, h := range rt.Hosts() {
		for _, item := range s.lacking.Get(h) {
			filled := item.Kind == artifact.KindImage && s.want.Pulls() && !s.Pushes()
			if !filled && !slices.Contains(all, item) {
				all = append(all, item)
			}
		}
	}
	if len(all) > 0 {
		s.getRegistry(ctx, rt)
		if s.bundle, err = s.supplier.Get(ctx, s.want.Versions, all); err != nil {
			return action.Plan{}, err
		}
		s.Distribute(ctx, s.bundle, rt.Hosts(), s.sent)
	}
	return action.Plan{}, s.readSources(ctx, rt)
}

// VerifyAhead checks what the hosts will need for each of these later versions in turn.
func (s *Stock) VerifyAhead(ctx context.Context, rt *runtime.Runtime, later []artifact.Versions) error {
	before := s.want.Versions
	for _, after := range later {
		var items []artifact.Item
		for _, h := range slices.DeleteFunc(rt.Hosts(), func(h *runtime.Host) bool { return !s.want.Answers(h) }) {
			had := s.Needs(h, before)
			for _, item := range s.Needs(h, after) {
				if !slices.Contains(had, item) && !slices.Contains(items, item) {
					items = append(items, item)
				}
			}
		}
		if _, err := s.supplier.Get(ctx, after, items); err != nil {
			return err
		}
		before = after
	}
	return nil
}

// Needs lists what h must have to run those versions.
func (s *Stock) Needs(h *runtime.Host, v artifact.Versions) []artifact.Item {
	file := s.want.Cluster
	file.LoadBalancer = s.balancer
	items := artifact.Needs(&file, v, h.Host, h.Facts.Arch)
	if h.Has(config.RoleKubernetes) {
		items = append(items, s.extras(h.Facts.Arch)...)
	}
	hasRuntime := s.now.Host(h).ForeignContainerd != ""
	return slices.DeleteFunc(items, func(i artifact.Item) bool {
		leftOut := s.want.Parts != nil && !slices.Contains(s.want.Parts, i.Part)
		return leftOut || (hasRuntime && isRuntime(i)) || s.doesWithout(h, v, i)
	})
}

// doesWithout reports whether h has the earlier tool's in place of an item.
func (s *Stock) doesWithout(h *runtime.Host, v artifact.Versions, i artifact.Item) bool {
	switch {
	case i.Part == artifact.DNS:
		// A new node gets kk's all the same, since they may be the ones that run.
		return s.want.AsAdopted && !s.want.Foreign && s.want.InService(h)
	case !s.want.Inherits(h):
		return false
	case i.Name == v.KubernetesImage("kube-proxy"):
		return s.want.AsAdopted
	}
	return i.Part == artifact.Node
}

// Lacks returns the items of a kind that h has yet to receive.
func (s *Stock) Lacks(h *runtime.Host, kind artifact.Kind) []artifact.Item {
	return slices.DeleteFunc(slices.Clone(s.lacking.Get(h)), func(i artifact.Item) bool { return i.Kind != kind })
}

// Image returns one that some host lacks.
func (s *Stock) Image(item artifact.Item) (artifact.Image, error) { return s.bundle.Image(item) }

// AtHand returns what can be read without downloading, or nil.
func (s *Stock) AtHand() *artifact.Bundle { return s.supplier.AtHand() }

// IsOffline reports whether the run has only the artifacts that it was given.
func (s *Stock) IsOffline() bool {
	_, offline := s.supplier.(Offline)
	return offline
}
