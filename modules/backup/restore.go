package backup

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/encryption"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Restore brings a backup back as one member of etcd and one control plane.
// The other hosts then join as they would a new cluster.
type Restore struct {
	want plan.Restoration
	now  *progress.Hosts
	api  kube.API
	file *File
	// keep is the folder on each host for what is replaced.
	keep string
}

// NewRestore returns the modules of one restore.
func NewRestore(want plan.Restoration, now *progress.Hosts, api kube.API, f *File) *Restore {
	return &Restore{want: want, now: now, api: api, file: f, keep: path.Join(want.Etcd.BackupDir, "replaced-"+time.Now().UTC().Format("2006-01-02-15-04-05"))}
}

func (r *Restore) stays(h *runtime.Host) bool { return r.want.Spares(h.Host) }

// Clear stops the control planes and etcd, sets their state aside, and lays down the backup's keys.
func (r *Restore) Clear() pipeline.Module {
	rebuilt := task.Union(cluster.Nodes, etcd.Hosts(r.want.Spec)).Where(func(h *runtime.Host) bool { return !r.stays(h) })
	used := rebuilt.Where(func(h *runtime.Host) bool {
		found := r.want.Found.Host(h.Name)
		return len(found.Kubernetes) > 0 || found.CA != "" || found.Etcd.Data
	})
	return pipeline.Module{Name: "clear", Tasks: []task.Task{
		task.RemoteTask{Name: "record", Desc: "Record that the hosts are being restored", Hosts: rebuilt, Action: r.now.Entering("the host is being restored", survey.Restoring)},
		task.RemoteTask{Name: "aside", Desc: "Stop the cluster, and set its state aside", Hosts: used, Action: action.Func(r.setAside), Timeout: cluster.TransferTimeout, Observe: r.note},
		cluster.Decide("stopped", "Check that the old cluster has stopped", r.refuseSurvivors),
		task.RemoteTask{Name: "keys", Desc: "Write the backup's keys", Hosts: rebuilt.Where(func(h *runtime.Host) bool { return r.want.HoldsState(h.Host) }), Action: action.For(r.keys)},
	}}
}

var asideScript = sh.Read(scripts, "set-aside")

func (r *Restore) setAside(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	effect.Announce(ctx, effect.Replace, h.Name)
	var data string
	if r.want.RunsEtcd(h.Host) {
		data = r.want.Etcd.DataDir
	}
	args := append([]string{r.keep, data}, staticpod.RemoveLine(r.want.Spec)...)
	return action.Change("stop the kubelet, the control plane and etcd, and move their state to "+r.keep+"\n", func(ctx context.Context) error {
		if _, err := h.Run(ctx, remote.Command{Script: asideScript, Args: args}); err != nil {
			return err
		}
		report.Infof(ctx, "What was replaced is in %s.", r.keep)
		return nil
	}), nil
}

// note tells the later modules that the host is empty.
func (r *Restore) note(h *runtime.Host, o task.Outcome) {
	if o.Err == nil {
		r.now.Cleared(h)
	}
}

// refuseSurvivors keeps kk from starting a second cluster beside the first.
func (r *Restore) refuseSurvivors(_ context.Context, rt *runtime.Runtime) error {
	for _, h := range rt.Hosts() {
		if host := r.now.Host(h); r.want.HoldsState(h.Host) && (len(host.Kubernetes) > 0 || host.Etcd.Data) {
			return fmt.Errorf("%s may still run the cluster that is to be replaced\n  Mend what failed there, then run the same command again.", h.Name)
		}
	}
	return nil
}

// keys gives the first control plane all that it needs. The others get theirs as they join.
func (r *Restore) keys(h *runtime.Host) action.Copies {
	var copies action.Copies
	for _, p := range keyFilesWith(r.want.Spec, encryptionIn(r.want.Spec)) {
		data := r.file.key(p.name)
		if data == nil && p.path == cluster.EncryptionPath && r.want.IsSeed(h) {
			data = encryption.Beginning()
		}
		comesWithJoin := p.role == config.RoleControlPlane && !r.want.IsSeed(h) && p.name != encryptionName
		if data == nil || !h.Has(p.role) || comesWithJoin {
			continue
		}
		copies = append(copies, action.Copy{Source: action.Bytes(data), Dest: p.path, Mode: pki.Mode(p.name), Scope: kube.Scope, Secret: true})
	}
	return copies
}

// Data turns the snapshot into the data of etcd's first member. It needs etcdutl there.
func (r *Restore) Data() pipeline.Module {
	restored := false
	return pipeline.Module{Name: "restore", Tasks: []task.Task{
		task.RemoteTask{
			Name: "data", Desc: "Restore etcd's data", Hosts: etcd.First(r.want.Spec), Action: action.Func(r.restoreData), Timeout: cluster.TransferTimeout,
			Observe: func(_ *runtime.Host, o task.Outcome) { restored = o.Err == nil },
		},
		cluster.Decide("restored", "Check that the data is in place", func(context.Context, *runtime.Runtime) error {
			if !restored {
				return fmt.Errorf("etcd's data is not restored\n  Mend what failed, then run the same command again.")
			}
			return nil
		}),
	}}
}

var restoreScript = sh.Read(scripts, "restore")

// revisionBump lifts a backup's revision above any that a watcher has seen, also
// after an earlier restore: to the time in microseconds, which outruns etcd's writes.
func revisionBump(revision int64, now time.Time) int64 {
	if bump := now.UnixMicro() - revision; bump > 0 {
		return bump
	}
	// The clock is behind an earlier restore's. This is a week at a thousand writes a second, and more.
	return 1_000_000_000
}

func (r *Restore) restoreData(_ context.Context, h *runtime.Host) (action.Plan, error) {
	name, peer := r.want.EtcdKind().Name(h.Host), r.want.EtcdPeerURL(h.Host)
	args := []string{
		r.want.Etcd.DataDir, cluster.ProgramPath("etcdutl"), "snapshot", "restore",
		"--name=" + name, "--initial-cluster=" + name + "=" + peer, "--initial-advertise-peer-urls=" + peer,
		// A new token makes a new cluster ID, which a member of the old cluster cannot talk to.
		"--initial-cluster-token=" + path.Base(r.keep),
		"--bump-revision=" + strconv.FormatInt(revisionBump(r.file.Revision, time.Now()), 10), "--mark-compacted",
	}
	return action.Change("restore the snapshot into "+r.want.Etcd.DataDir+", then add the other hosts as kk create cluster does\n", func(ctx context.Context) error {
		snapshot, err := r.file.snapshot()
		if err != nil {
			return err
		}
		defer snapshot.Close()
		if _, err := h.Run(ctx, remote.Command{Script: restoreScript, Args: args, Stdin: report.Transfer(ctx, snapshot, r.file.size)}); err != nil {
			return err
		}
		r.now.HasEtcdData(h)
		return nil
	}), nil
}
