package backup

import (
	"context"
	"crypto/sha256"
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
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Restore brings a backup back as one member of etcd and one control plane.
// The other hosts then join as they would a new cluster.
type Restore struct {
	s    *cluster.State
	file *File
	// keep is the folder on each host for what is replaced.
	keep string
}

// NewRestore returns the modules of one restore.
func NewRestore(s *cluster.State, f *File) *Restore {
	return &Restore{s: s, file: f, keep: path.Join(s.Etcd.BackupDir, "replaced-"+time.Now().UTC().Format("2006-01-02-15-04-05"))}
}

// Survey stands in for [cluster.Survey], since there may be no cluster to ask.
func (r *Restore) Survey() pipeline.Module {
	return pipeline.Module{Name: "survey", Required: true, Tasks: []task.Task{
		cluster.LookAtHosts(r.s),
		cluster.Decide("standing", "See whose the hosts are", func(_ context.Context, rt *runtime.Runtime) error { return r.s.RefuseOthers(rt) }),
		task.LocalTask{Name: "backup", Desc: "Check the hosts and the artifact against the backup", Timeout: cluster.TransferTimeout,
			Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
				return action.Plan{}, r.judge(ctx, rt)
			}},
	}}
}

// stays reports whether h is a worker that already trusts the backup's CA. Its pods keep running.
func (r *Restore) stays(h *runtime.Host) bool {
	return !r.s.HoldsState(h) && r.s.IsMember(h) && r.s.Host(h).CA == r.caDigest()
}

func (r *Restore) caDigest() string { return fmt.Sprintf("%x", sha256.Sum256(r.file.key(caName))) }

// Clear stops the control planes and etcd, sets their state aside, and lays down the backup's keys.
func (r *Restore) Clear() pipeline.Module {
	s := r.s
	rebuilt := task.Union(cluster.Nodes, etcd.Hosts(s)).Where(func(h *runtime.Host) bool { return !r.stays(h) })
	used := rebuilt.Where(func(h *runtime.Host) bool {
		return len(s.Host(h).Kubernetes) > 0 || s.Host(h).CA != "" || s.Host(h).Etcd.Data
	})
	return pipeline.Module{Name: "clear", Tasks: []task.Task{
		task.RemoteTask{Name: "record", Desc: "Record that the hosts are being restored", Hosts: rebuilt, Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			return action.Change("record that the host is being restored\n", func(ctx context.Context) error { return s.Enter(ctx, h, cluster.Restoring) }), nil
		})},
		task.RemoteTask{Name: "aside", Desc: "Stop the cluster, and set its state aside", Hosts: used, Action: action.Func(r.setAside), Timeout: cluster.TransferTimeout, Observe: r.note},
		cluster.Decide("stopped", "Check that the old cluster has stopped", r.refuseSurvivors),
		task.RemoteTask{Name: "keys", Desc: "Write the backup's keys", Hosts: rebuilt.Where(func(h *runtime.Host) bool { return s.HoldsState(h) }), Action: action.For(r.keys)},
	}}
}

var asideScript = sh.Read(scripts, "set-aside")

func (r *Restore) setAside(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	effect.Announce(ctx, effect.Replace, h.Name)
	var data string
	if r.s.RunsEtcd(h.Host) {
		data = r.s.Etcd.DataDir
	}
	args := append([]string{r.keep, data}, staticpod.RemoveLine(r.s)...)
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
		r.s.Note(h, func(host *cluster.Host) { host.CA, host.Kubernetes, host.Etcd = "", nil, cluster.EtcdService{} })
	}
}

// refuseSurvivors keeps --ignore-err from starting a second cluster beside the first.
func (r *Restore) refuseSurvivors(_ context.Context, rt *runtime.Runtime) error {
	for _, h := range rt.Hosts() {
		if host := r.s.Host(h); r.s.HoldsState(h) && (len(host.Kubernetes) > 0 || host.Etcd.Data) {
			return fmt.Errorf("%s may still run the cluster that is to be replaced\n  Mend what failed there, then run the same command again.", h.Name)
		}
	}
	return nil
}

// keys gives the first control plane all that it needs. The others get theirs as they join.
func (r *Restore) keys(h *runtime.Host) action.Copies {
	var copies action.Copies
	for _, p := range placesIn(r.s) {
		data := r.file.key(p.name)
		if data == nil || !h.Has(p.role) || p.role == config.RoleControlPlane && h != r.s.Seed && p.name != encryptionName {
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
			Name: "data", Desc: "Restore etcd's data", Hosts: etcd.First(r.s), Action: action.Func(r.restoreData), Timeout: cluster.TransferTimeout,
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
	s := r.s
	name, peer := etcd.Name(s, h.Host), etcd.PeerURL(s, h.Host)
	args := []string{
		s.Etcd.DataDir, s.ProgramPath("etcdutl"), "snapshot", "restore",
		"--name=" + name, "--initial-cluster=" + name + "=" + peer, "--initial-advertise-peer-urls=" + peer,
		// A new token makes a new cluster ID, which a member of the old cluster cannot talk to.
		"--initial-cluster-token=" + path.Base(r.keep),
		"--bump-revision=" + strconv.FormatInt(revisionBump(r.file.Revision, time.Now()), 10), "--mark-compacted",
	}
	return action.Change("restore the snapshot into "+s.Etcd.DataDir+", then add the other hosts as kk create cluster does\n", func(ctx context.Context) error {
		snapshot, err := r.file.snapshot()
		if err != nil {
			return err
		}
		defer snapshot.Close()
		if _, err := h.Run(ctx, remote.Command{Script: restoreScript, Args: args, Stdin: report.Transfer(ctx, snapshot, r.file.size)}); err != nil {
			return err
		}
		s.Note(h, func(host *cluster.Host) { host.Etcd.Data = true })
		return nil
	}), nil
}
