package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Plan finds the way to the wanted release, checks that all of it can be gone,
// and sets the State's versions to those of its first hop. It follows the survey.
func (u *Hop) Plan() pipeline.Module {
	return pipeline.Module{Name: "plan", Required: true, Tasks: []task.Task{
		task.LocalTask{Name: "route", Desc: "Plan the upgrade", Timeout: cluster.TransferTimeout, Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
			return action.Plan{}, u.plan(ctx, rt)
		}},
	}}
}

func (u *Hop) plan(ctx context.Context, rt *runtime.Runtime) error {
	s := u.s
	if err := u.refuseStrangers(rt); err != nil {
		return err
	}
	wanted, err := s.Supplier.Versions(s.Kubernetes.Version)
	if err != nil {
		return err
	}
	target, _ := config.ParseVersion(wanted.Kubernetes) // a supplier offers only valid ones
	running := u.running(rt)
	oldest, newest := slices.MinFunc(running, config.Version.Compare), slices.MaxFunc(running, config.Version.Compare)
	hops, err := route(oldest, newest, target, s.Supplier.Releases())
	if err != nil {
		return err
	}
	if hops[0] == u.done {
		return fmt.Errorf("the hop to %s has left a node at %s\n  kk status shows which. Run kk upgrade again, without --only and --skip.", u.done, oldest)
	}
	if err := u.refuseSkew(rt, target); err != nil {
		return err
	}
	sets, err := u.versionsOf(hops, u.installed(rt))
	if err != nil {
		return err
	}
	// The first hop's are verified as in any other run.
	for i, v := range sets[1:] {
		if _, err := s.Supplier.Get(ctx, v, u.news(rt, sets[i], v)); err != nil {
			return err
		}
	}
	s.Versions, s.Upgrades, u.later = sets[0], true, hops[1:]
	u.moves = s.UpgradeBegun(rt) != s.Versions.Kubernetes && slices.ContainsFunc(rt.Hosts(), func(h *runtime.Host) bool {
		has := s.Host(h).Versions
		return s.HoldsState(h) && s.IsMember(h) && (has.Kubernetes != s.Versions.Kubernetes || has.Etcd != s.Versions.Etcd)
	})
	report.Infof(ctx, "Kubernetes goes from %s to %s, with etcd %s", oldest, strings.Trim(strings.ReplaceAll(fmt.Sprint(hops), " ", ", then "), "[]"), sets[len(sets)-1].EtcdRelease())
	for _, hop := range hops[:len(hops)-1] {
		if hop.Patch() == 0 {
			report.Warnf(ctx, "the way leads through %s, which lacks every fix of its minor\n  Export a later patch of it, if you can.", hop)
		}
	}
	if _, more := u.Next(); !more && len(u.later) > 0 {
		report.Warnf(ctx, "the selection leaves out end/record, so this command stops after the hop to %s", hops[0])
	}
	s.WarnOfRelease(ctx, sets[len(sets)-1])
	if b := s.Supplier.AtHand(); b != nil && oldest == target {
		if held := b.Releases(); len(held) > 0 && held[len(held)-1].Compare(target) > 0 {
			report.Warnf(ctx, "the cluster already runs %s, which is what was asked for\n  To go to the artifact's %s, set kubernetes.version to that.", target, held[len(held)-1])
		}
	}
	if !u.moves {
		return nil
	}
	return u.checkEtcd(ctx, rt)
}

// refuseStrangers wants the file and the cluster to have the same nodes, so that none is left behind unseen.
func (u *Hop) refuseStrangers(rt *runtime.Runtime) error {
	var errs []error
	for _, h := range rt.Hosts() {
		switch {
		case u.s.IsNew(h) && (h.Has(config.RoleKubernetes) || u.s.HoldsState(h)):
			errs = append(errs, refusal.New("Take it out of the file for the upgrade, and add it afterwards with kk add nodes.", "%s is not part of the cluster", h.Name))
		case !u.s.Host(h).Seen && u.s.HoldsState(h):
			errs = append(errs, refusal.New("Bring it back, or remove it with kk delete node.", "%s did not answer, and an upgrade needs every control plane and etcd member", h.Name))
		}
	}
	for _, n := range u.s.Live.Nodes {
		if rt.Host(n.Metadata.Name) == nil {
			errs = append(errs, refusal.Input("List it, or remove it with kk delete node.", "the cluster has a node %s that the file lacks", n.Metadata.Name))
		}
	}
	return errors.Join(errs...)
}

// leavesBehind reports whether this run cannot upgrade a worker, or is told not to.
func (u *Hop) leavesBehind(rt *runtime.Runtime, n kube.Node) bool {
	h := rt.Host(n.Metadata.Name)
	return !h.Has(config.RoleControlPlane) && (!u.s.Host(h).Seen || !u.s.Selects("nodes"+cluster.WorkerGroup.Suffix, "kubelet-programs"))
}

// greatestSkew is how many minors a kubelet may be behind the API.
const greatestSkew = 3

func (u *Hop) refuseSkew(rt *runtime.Runtime, target config.Version) error {
	var errs []error
	for _, n := range u.s.Live.Nodes {
		has, err := cluster.Release(n.Status.NodeInfo.KubeletVersion)
		if err == nil && u.leavesBehind(rt, n) && target.Minor()-has.Minor() > greatestSkew {
			errs = append(errs, refusal.Input(fmt.Sprintf("Upgrade it too, remove it with kk delete node, or stop at v1.%d.", has.Minor()+greatestSkew),
				"%s would stay at %s, more than %d minors behind %s", n.Metadata.Name, has, greatestSkew, target))
		}
	}
	return errors.Join(errs...)
}

// running lists every release that a part of the cluster which this run upgrades has, or has begun to get.
func (u *Hop) running(rt *runtime.Runtime) []config.Version {
	texts := []string{u.s.Live.Version, u.s.UpgradeBegun(rt)}
	for _, n := range u.s.Live.Nodes {
		if !u.leavesBehind(rt, n) {
			texts = append(texts, n.Status.NodeInfo.KubeletVersion)
		}
	}
	var versions []config.Version
	for _, text := range texts {
		if v, err := cluster.Release(text); err == nil {
			versions = append(versions, v)
		}
	}
	return versions
}

// installed returns the versions of the control plane that has come least far.
func (u *Hop) installed(rt *runtime.Runtime) artifact.Versions {
	least := u.s.Versions
	for _, h := range rt.Role(config.RoleControlPlane) {
		if has := u.s.Host(h).Versions; cluster.Newer(least.Kubernetes, has.Kubernetes) {
			least = has
		}
	}
	return least
}

func (u *Hop) versionsOf(hops []config.Version, from artifact.Versions) ([]artifact.Versions, error) {
	var sets []artifact.Versions
	for _, hop := range hops {
		offered, err := u.s.Supplier.Versions(hop.String())
		if err != nil {
			return nil, err
		}
		to := forward(from, offered)
		if !u.UpgradeEtcd {
			to.Etcd = from.Etcd
		}
		has, errHas := cluster.Release(from.Etcd)
		gets, errGets := cluster.Release(to.Etcd)
		if errHas == nil && errGets == nil && u.s.Etcd.Type != config.EtcdExternal {
			if err := checkEtcdStep(has, gets, from.Kubernetes); err != nil {
				return nil, err
			}
		}
		if err := u.s.CheckRelease(to); err != nil {
			return nil, err
		}
		sets, from = append(sets, to), to
	}
	return sets, nil
}

// news lists what the hosts need at one hop and did not at the one before.
func (u *Hop) news(rt *runtime.Runtime, before, after artifact.Versions) []artifact.Item {
	var items []artifact.Item
	for _, h := range rt.Hosts() {
		if !u.s.Host(h).Seen {
			continue
		}
		had := u.s.Needs(h, before)
		for _, item := range u.s.Needs(h, after) {
			if !slices.Contains(had, item) && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return items
}

// checkEtcd refuses now what the first restart would refuse later.
func (u *Hop) checkEtcd(ctx context.Context, rt *runtime.Runtime) error {
	if u.s.Etcd.Type == config.EtcdExternal {
		return nil
	}
	members, _, err := etcd.Read(ctx, u.s, rt)
	for _, m := range members {
		if _, refused := members.CanRestart(m); refused != nil {
			return refused
		}
	}
	return err
}
