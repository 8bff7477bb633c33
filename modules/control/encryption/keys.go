package encryption

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Keys are those of one run. The hosts' files say how far a change has come.
type Keys struct {
	want plan.Cluster
	now  *progress.Hosts
	api  kube.API
	pods staticpod.Pods
	roll *roll.Roll

	mu sync.Mutex
	// made is the key that this run brings, if it needs one.
	made key
	// rewritten says that etcd has been seen to hold no Secret under another key.
	rewritten bool
}

// New returns the Keys of a run.
func New(want plan.Cluster, now *progress.Hosts, api kube.API, pods staticpod.Pods, r *roll.Roll) *Keys {
	return &Keys{want: want, now: now, api: api, pods: pods, roll: r}
}

func (k *Keys) make(after key) key {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.made == plain {
		k.made = newKey(after)
	}
	return k.made
}

// Before precedes the settings that name the file of keys, or that cease to.
func (k *Keys) Before() pipeline.Module {
	m := pipeline.Module{Name: "encryption-keys"}
	holders := cluster.Masters.Where(func(h *runtime.Host) bool {
		return (k.want.Kubernetes.EncryptSecrets || k.want.HasOwnKeys()) && (k.want.InService(h) || k.want.IsSeed(h))
	})
	m.Tasks = append(m.Tasks, task.RemoteTask{Name: "share", Desc: "Give the control planes the key for Secrets", Hosts: holders, Action: action.Func(k.share)})
	m.Tasks = append(m.Tasks, k.moveTo(k.want.Decrypts(), func(rings) key { return plain })...)
	return m
}

// After follows those settings, on all control planes. It also finishes a rotation that was cut off.
func (k *Keys) After() pipeline.Module {
	m := k.settle("encryption", k.want.Kubernetes.EncryptSecrets, rings.newest)
	m.Tasks = append(m.Tasks, task.RemoteTask{Name: "remove", Desc: "Remove the key for Secrets", Hosts: k.servers(k.want.Decrypts()), Action: action.Func(k.remove)})
	return m
}

// Rotate goes to a new key, or on to that of a rotation which was cut off.
func (k *Keys) Rotate() pipeline.Module {
	return k.settle("rotation", true, func(all rings) key {
		if newest := all.newest(); !all.areSettled(newest) {
			return newest
		}
		return k.make(all.newest())
	})
}

func (k *Keys) settle(name string, isDue bool, target func(rings) key) pipeline.Module {
	drop := func(own ring, all rings, target key) (ring, error) {
		if !k.rewritten && !all.areSettled(target) {
			return own, errOutOfOrder
		}
		return forget(own, all, target)
	}
	return pipeline.Module{Name: name, Tasks: append(k.moveTo(isDue, target), k.rolled("forget", "Drop the old keys", isDue, target, drop))}
}

func (k *Keys) moveTo(isDue bool, target func(rings) key) []task.Task {
	return []task.Task{
		k.rolled("learn", "Let every API server read with the next key", isDue, target, learn),
		k.rolled("use", "Let every API server write with it", isDue, target, use),
		task.LocalTask{Name: "rewrite", Desc: "Write every Secret again", Timeout: cluster.TransferTimeout, Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
			if !isDue {
				return action.Plan{}, nil
			}
			return k.planRewrite(ctx, rt, target)
		}},
	}
}

func (k *Keys) servers(isDue bool) task.Selector {
	return cluster.Masters.Where(func(h *runtime.Host) bool { return isDue && k.now.IsMember(h) })
}

// server is what a control plane has. Its ring is empty if it lacks the file.
type server struct {
	ring
	manifest []byte
}

func (s server) namesKeys() bool {
	return bytes.Contains(s.manifest, []byte(cluster.EncryptionFlag+"="+cluster.EncryptionPath))
}

func readServer(ctx context.Context, h *runtime.Host) (s server, err error) {
	texts, err := cluster.ReadFiles(ctx, h, cluster.EncryptionPath, staticpod.Path("kube-apiserver"))
	if err != nil {
		return s, err
	}
	if s.manifest = texts[1]; len(texts[0]) == 0 {
		return s, nil
	}
	if s.ring, err = parse(texts[0]); err != nil {
		return s, refusal.New("Put it back from another control plane or a backup. For keys of your own, name it with "+cluster.EncryptionFlag+" in place of encryptSecrets.", "on %s, %v", h.Name, err)
	}
	return s, nil
}

// share gives a host that lacks the file another's, or else the first.
func (k *Keys) share(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	own, err := readServer(ctx, h)
	if err != nil {
		return action.Plan{}, err
	}
	// A file that no server runs with, as after the restore of an older backup, says nothing of the Secrets.
	current := func(r ring) ring {
		if k.want.HasOwnKeys() || k.want.IsSeed(h) {
			return r
		}
		return r.writing(plain)
	}
	if own.keys != nil {
		return current(own.ring).file().Plan(ctx, h)
	}
	for _, other := range slices.DeleteFunc(h.Runtime().Role(config.RoleControlPlane), func(h *runtime.Host) bool { return !k.want.InService(h) }) {
		if s, err := readServer(ctx, other); err != nil {
			return action.Plan{}, err
		} else if s.keys != nil {
			return current(s.ring).file().Plan(ctx, h)
		}
	}
	switch {
	case k.want.HasOwnKeys():
		return action.Plan{}, refusal.New("Put it back from a backup, or bring the cluster back with kk etcd restore.", "no control plane that answers has %s", cluster.EncryptionPath)
	case k.want.IsSeed(h):
		return settled(k.make(plain)).file().Plan(ctx, h)
	}
	return beginning(k.make(plain)).file().Plan(ctx, h)
}

// readAll returns the rings of the servers, which must all run with theirs. To decrypt, one may be past that.
func (k *Keys) readAll(ctx context.Context, rt *runtime.Runtime) (all rings, err error) {
	for _, h := range slices.DeleteFunc(rt.Role(config.RoleControlPlane), func(h *runtime.Host) bool { return !k.now.IsMember(h) }) {
		s, err := readServer(ctx, h)
		switch {
		case err != nil:
			return nil, err
		case s.keys == nil, !s.namesKeys() && !k.want.Decrypts():
			return nil, fmt.Errorf("%w: the API server on %s does not run with kk's keys; kk create cluster gives it those", action.ErrNotYet, h.Name)
		}
		all = append(all, s.ring)
	}
	if all == nil {
		return nil, action.ErrNotYet
	}
	return all, nil
}

func (k *Keys) rolled(name, desc string, isDue bool, target func(rings) key, next step) task.Task {
	change := func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		all, err := k.readAll(ctx, h.Runtime())
		if err != nil {
			return action.Plan{}, err
		}
		own, err := readServer(ctx, h)
		if err != nil {
			return action.Plan{}, err
		}
		wanted, err := next(own.ring, all, target(all))
		switch {
		case errors.Is(err, errOutOfOrder):
			return action.Plan{}, fmt.Errorf("%w: %w", action.ErrNotYet, err)
		case wanted.equal(own.ring):
			return action.Plan{}, nil
		case slices.Equal(wanted.keys, own.keys):
			return wanted.file().Plan(ctx, h)
		}
		effect.Announce(ctx, effect.Restart("kube-apiserver"), h.Name)
		return action.Change(fmt.Sprintf("restart kube-apiserver, to write Secrets with %s and read them with %s\n", wanted.keys[0], wanted.keys), func(ctx context.Context) error {
			return k.pods.Replace(ctx, h, staticpod.Manifest{Name: "kube-apiserver", Text: own.manifest, Files: action.Copies{wanted.file()}})
		}), k.want.RefuseAbsentPlanes()
	}
	return k.roll.Task(task.RemoteTask{Name: name, Desc: desc, Hosts: k.servers(isDue), Action: action.Func(change)}, k.now.IsMember)
}

// remove waits for a manifest that no longer names the file.
func (k *Keys) remove(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	s, err := readServer(ctx, h)
	switch {
	case err != nil || s.keys == nil:
		return action.Plan{}, err
	case s.namesKeys():
		return action.Plan{}, fmt.Errorf("%w: the API server still runs with them", action.ErrNotYet)
	}
	return action.Change("remove "+cluster.EncryptionPath+"\n", func(ctx context.Context) error { return h.Conn().Remove(ctx, cluster.EncryptionPath) }), nil
}
