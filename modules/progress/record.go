package progress

import (
	"context"
	"encoding/json"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Enter records that h is in a phase, with the plan's versions.
func (p *Hosts) Enter(ctx context.Context, h *runtime.Host, phase survey.Phase) error {
	want := p.want
	if err := p.StoreOrigin(ctx, h); err != nil {
		return err
	}
	return p.store(ctx, h, survey.Record{
		Adopted: want.Origin != nil, InheritedRuntime: p.Host(h).InheritedRuntime,
		Cluster: want.Name, Phase: phase, Versions: want.Versions, Hardened: want.Hardened, Network: want.PodNetwork().Name, Volumes: want.Volumes(),
		RanKubeadm: phase != survey.Preparing && h.Has(config.RoleKubernetes),
	})
}

// StoreOrigin gives h the origin of an adopted cluster. It precedes the record that tells of it.
func (p *Hosts) StoreOrigin(ctx context.Context, h *runtime.Host) error {
	if p.want.Origin == nil {
		return nil
	}
	text, err := p.want.Origin.Text()
	if err != nil {
		return err
	}
	return h.Conn().SetMark(ctx, kube.Scope, survey.OriginMark, text)
}

// Adopt stores the record that the survey has assumed for h.
func (p *Hosts) Adopt(ctx context.Context, h *runtime.Host) error {
	return p.store(ctx, h, p.Host(h).Record)
}

func (p *Hosts) store(ctx context.Context, h *runtime.Host, r survey.Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := h.Conn().SetMark(ctx, kube.Scope, survey.RecordMark, string(text)); err != nil {
		return err
	}
	p.note(h, func(host *survey.Host) { host.Record, host.Wiped = r, false })
	return nil
}

// Entering is [Hosts.Enter] as an action. what completes "record that ...".
func (p *Hosts) Entering(what string, phase survey.Phase) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		return action.Change("record that "+what+"\n", func(ctx context.Context) error { return p.Enter(ctx, h, phase) }), nil
	})
}

// Claim is the first change to a host: it says that what follows is kk's.
func (p *Hosts) Claim() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if p.Host(h).Phase != "" {
			return action.Plan{}, nil
		}
		return p.Entering("the host is part of cluster "+p.want.Name, survey.Preparing).Plan(ctx, h)
	})
}

// Release is the first change of a removal: from here on the host is no member.
func (p *Hosts) Release() action.Action {
	return p.Amend("the host leaves cluster "+p.want.Name, func(r *survey.Record) { r.Phase = survey.Deleting })
}

// Amend changes a host's record, if it has one. what completes "record that ...".
func (p *Hosts) Amend(what string, change func(*survey.Record)) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		old := p.Host(h).Record
		r := old
		if change(&r); old.Phase == "" || r == old {
			return action.Plan{}, nil
		}
		return action.Change("record that "+what+"\n", func(ctx context.Context) error { return p.store(ctx, h, r) }), nil
	})
}
