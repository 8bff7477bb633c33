package backup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Save writes a backup. It needs no API.
func Save(want plan.Cluster, store etcd.Store, o Output) pipeline.Module {
	return pipeline.Module{Name: "backup", Tasks: []task.Task{
		task.LocalTask{Name: "save", Desc: "Save etcd's data and the cluster's keys", Timeout: cluster.TransferTimeout,
			Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
				if o.Path != "" {
					return planSave(ctx, want, store, rt, o)
				}
				return action.Plan{}, nil
			}},
	}}
}

func refuseExternal(spec cluster.Spec) error {
	if spec.ManagesEtcd() {
		return nil
	}
	return refusal.Input("Use the tools that run that etcd, and keep a copy of "+pki.Dir+" with its snapshots.", "kk neither backs up nor restores an etcd of type external")
}

func planSave(ctx context.Context, want plan.Cluster, store etcd.Store, rt *runtime.Runtime, o Output) (action.Plan, error) {
	if err := cmp.Or(refuseExternal(want.Spec), plan.RefuseHalfRotated(want)); err != nil {
		return action.Plan{}, err
	}
	masters := members(want, rt, config.RoleControlPlane)
	if len(masters) == 0 {
		return action.Plan{}, refusal.New("Bring one back: it holds the cluster's keys.", "no control-plane host that answers belongs to cluster %s", want.Name)
	}
	keys, err := readKeys(ctx, want, rt)
	if err != nil {
		return action.Plan{}, err
	}
	from, err := source(ctx, want, store, rt)
	if err != nil {
		return action.Plan{}, err
	}
	index := describe(want.Spec)
	record := want.Found.Host(masters[0].Name).Record
	index.Versions, index.Hardened, index.LocalVolumes = record.Versions, record.Hardened, record.Volumes != ""
	index.Inherited = slices.ContainsFunc(masters, func(h *runtime.Host) bool { return want.Found.Host(h.Name).Inherited })
	if want.Origin != nil {
		text, err := want.Origin.Text()
		if err != nil {
			return action.Plan{}, err
		}
		keys = append(keys, key{originName, []byte(text)})
	}
	return action.Change(fmt.Sprintf("save a snapshot from %s, and the cluster's keys, as %s\n", from.Name, o.Path), func(ctx context.Context) error {
		index.Created = time.Now().UTC().Truncate(time.Second)
		if err := write(o, func(w io.Writer) error { return stream(ctx, want.Spec, from, w, index, keys) }); err != nil {
			return err
		}
		advice := "It holds every Secret and the cluster's CAs, so guard it as you do those."
		if len(o.Recipients) > 0 {
			advice = "Only the secret key of one of its recipients opens it."
		}
		report.Infof(ctx, "The backup is %s. %s", o.Path, advice)
		return nil
	}), nil
}

// describe returns the settings that a restored cluster must share with the saved one.
func describe(spec cluster.Spec) Index {
	return Index{
		Cluster: spec.Name, EtcdType: spec.Etcd.Type, Endpoint: spec.EndpointName(), DNSDomain: spec.Kubernetes.DNSDomain, Network: spec.PodNetwork().Name,
		Pods: cluster.JoinPrefixes(spec.Network.PodCIDRs), Services: cluster.JoinPrefixes(spec.Network.ServiceCIDRs),
	}
}

func members(want plan.Cluster, rt *runtime.Runtime, role string) []*runtime.Host {
	return slices.DeleteFunc(rt.Role(role), func(h *runtime.Host) bool { return !want.WasMember(h) })
}

// readKeys takes each key from the first host that has it.
func readKeys(ctx context.Context, want plan.Cluster, rt *runtime.Runtime) ([]key, error) {
	var keys []key
	for _, p := range keyFilesWith(want.Spec, want.EncryptionInUse()) {
		var data []byte
		for _, h := range members(want, rt, p.role) {
			texts, err := cluster.ReadFiles(ctx, h, p.path)
			if err != nil {
				return nil, err
			}
			if data = texts[0]; len(data) > 0 {
				break
			}
		}
		if len(data) == 0 {
			return nil, refusal.New("Bring back a host that has it: without it no backup could be restored.", "no %s host that answers has %s", p.role, p.path)
		}
		keys = append(keys, key{p.name, data})
	}
	return keys, nil
}

// source chooses a member that has the quorum behind it. If there is none, the
// one that has come furthest is the best that is left.
func source(ctx context.Context, want plan.Cluster, store etcd.Store, rt *runtime.Runtime) (*runtime.Host, error) {
	hosts, _ := etcd.Hosts(want.Spec).Where(want.WasMember)(ctx, rt)
	var best *runtime.Host
	var revision int64
	var errs []error
	for _, h := range hosts {
		if store.Answers(ctx, h) == nil {
			return h, nil
		}
		own, err := store.Statuses(ctx, h, false)
		if len(own) > 0 && own[0].Revision > revision {
			best, revision = h, own[0].Revision
		}
		errs = append(errs, err)
	}
	if best == nil {
		return nil, fmt.Errorf("%w\n  kk status shows why.", errors.Join(append([]error{errors.New("no member of etcd answers")}, errs...)...))
	}
	report.Warnf(ctx, "etcd has no quorum, so the snapshot from %s may lack the last writes", best.Name)
	return best, nil
}

var snapshotScript = sh.Read(scripts, "snapshot")

func stream(ctx context.Context, spec cluster.Spec, from *runtime.Host, w io.Writer, index Index, keys []key) error {
	r, pipe := io.Pipe()
	defer r.Close()
	go func() {
		_, err := from.Run(ctx, remote.Command{Script: snapshotScript, Args: append([]string{remote.Quote(etcd.Tool(spec, "etcdutl")...)}, etcd.Command(spec, from.Host, etcd.DialTimeout(ctx))...), Stdout: pipe})
		pipe.CloseWithError(err)
	}()
	in := bufio.NewReader(r)
	var status struct{ Revision int64 }
	var size int64
	if err := cmp.Or(decodeLine(in, &status), decodeLine(in, &size)); err != nil {
		return fmt.Errorf("taking a snapshot on %s: %w", from.Name, err)
	}
	index.Revision = status.Revision
	return pack(w, index, keys, report.Transfer(ctx, in, size), size)
}

func decodeLine[T any](r *bufio.Reader, value *T) error {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, value)
}
