package survey

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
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
	// Adopted says that another tool built the cluster, and that the host has its [OriginMark].
	Adopted bool `json:"adopted,omitempty"`
	// Inherited says that the host has that tool's programs and units, and InheritedRuntime a containerd that kk is to replace.
	Inherited        bool `json:"inherited,omitempty"`
	InheritedRuntime bool `json:"inheritedRuntime,omitempty"`
}

// These marks hold a [Record], and an adopted cluster's [origin.Origin].
const RecordMark, OriginMark = "cluster", "origin"

func readOrigin(ctx context.Context, h *runtime.Host) (*origin.Origin, error) {
	text, err := h.Conn().Mark(ctx, OriginMark)
	if err != nil {
		return nil, err
	}
	o, err := origin.Parse(text)
	return o, action.Permanent(err)
}

func readRecord(ctx context.Context, h *runtime.Host) (Record, error) {
	var r Record
	text, err := h.Conn().Mark(ctx, RecordMark)
	if err != nil || text == "" {
		return r, err
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, action.Permanent(fmt.Errorf("the host's record of its cluster is damaged: %w", err))
	}
	return r, nil
}
