package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Phase is how far a host has come. It is stored before the step that it names
// begins, so the next run knows what an interrupted one may have left.
type Phase string

// The phases. A host that kk has not touched has none.
const (
	Preparing    Phase = "preparing"
	Initializing Phase = "initializing"
	Joining      Phase = "joining"
	Joined       Phase = "joined"
	Deleting     Phase = "deleting"
	Restoring    Phase = "restoring"
)

// Record is the mark that says whose a host is; see docs/host-record.md.
type Record struct {
	Cluster  string            `json:"cluster"`
	Phase    Phase             `json:"phase"`
	Versions artifact.Versions `json:"versions"`
	Hardened bool              `json:"hardened,omitempty"`
	// Network is the plugin and, after a slash, Flannel's back end.
	Network string `json:"network,omitempty"`
	// Volumes is the folder of local volumes, in a cluster that has them.
	Volumes string `json:"volumes,omitempty"`
	// RanKubeadm says that what is in kubeadm's folders is kk's.
	RanKubeadm bool `json:"ranKubeadm,omitempty"`
	// Upgrading is the release to which an upgrade has begun and not ended.
	Upgrading string `json:"upgrading,omitempty"`
}

const recordMark = "cluster"

func readRecord(ctx context.Context, h *runtime.Host) (Record, error) {
	var r Record
	text, err := h.Conn().Mark(ctx, recordMark)
	if err != nil || text == "" {
		return r, err
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, action.Permanent(fmt.Errorf("the host's record of its cluster is damaged: %w", err))
	}
	return r, nil
}

// Enter records that h is in a phase, with this run's versions.
func (s *State) Enter(ctx context.Context, h *runtime.Host, phase Phase) error {
	return s.store(ctx, h, Record{
		Cluster: s.Name, Phase: phase, Versions: s.Versions, Hardened: s.Hardened, RanKubeadm: phase != Preparing && h.Has(config.RoleKubernetes),
		Network: s.NetworkName(), Volumes: s.volumes(),
	})
}

func (s *State) store(ctx context.Context, h *runtime.Host, r Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := h.Conn().SetMark(ctx, kube.Scope, recordMark, string(text)); err != nil {
		return err
	}
	s.Note(h, func(host *Host) { host.Record, host.wiped = r, false })
	return nil
}

// Claim is the first change to a host: it says that what follows is kk's.
func (s *State) Claim() action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		if s.Host(h).Phase != "" {
			return action.Plan{}, nil
		}
		return action.Change("record that the host is part of cluster "+s.Name+"\n", func(ctx context.Context) error {
			return s.Enter(ctx, h, Preparing)
		}), nil
	})
}

// Release is the first change of a removal: from here on the host is no member.
func (s *State) Release() action.Action {
	return s.Amend("the host leaves cluster "+s.Name, func(r *Record) { r.Phase = Deleting })
}

// Amend changes a host's record, if it has one. what completes "record that ...".
func (s *State) Amend(what string, change func(*Record)) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		r := s.Host(h).Record
		if change(&r); s.Host(h).Phase == "" || r == s.Host(h).Record {
			return action.Plan{}, nil
		}
		return action.Change("record that "+what+"\n", func(ctx context.Context) error { return s.store(ctx, h, r) }), nil
	})
}
