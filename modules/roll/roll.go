// Package roll is the one way to disturb a running node: see that the cluster can
// spare it, keep what works, change, prove, and else put back and stop.
package roll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Timeout suits a task that rolls: its own waits have deadlines, and it may have to wait for its turn.
const Timeout = 30 * time.Minute

// Roll is shared by all the modules of a run.
type Roll struct {
	spec cluster.Spec
	// Wary is for settings that nobody has tried. Changes then go one at a time whatever
	// their modules, nothing else on the host may break, and the first host of each is watched for a while.
	Wary bool
	// AfterUndo, if set, runs on a host whose part works again with its old files.
	AfterUndo action.Action

	turn sync.Mutex
	// failed names the change that has ended the roll, and borne the parts that a host has borne.
	failed string
	borne  map[string]bool
}

// New returns the Roll of a run.
func New(spec cluster.Spec) *Roll { return &Roll{spec: spec, borne: map[string]bool{}} }

// Change has write change a part's files, and restarts it. If it then does not work, or the
// run is interrupted, it gets the old ones back. What to put back is on the host, for [Roll.Resume].
func (r *Roll) Change(ctx context.Context, h *runtime.Host, p Part, write func(context.Context) error) error {
	if !r.Wary {
		return r.change(ctx, h, p, write)
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	if r.failed != "" {
		return action.Permanent(fmt.Errorf("%s stays as it is, since the change to %s has failed", p.Name, r.failed))
	}
	err := r.change(ctx, h, p, write)
	if err != nil {
		r.failed = p.Name + " on " + h.Name
	}
	return err
}

func (r *Roll) change(ctx context.Context, h *runtime.Host, p Part, write func(context.Context) error) error {
	before, err := vitals.Read(ctx, r.spec, h)
	if err != nil {
		return err
	}
	// What does not run cannot be missed, and its repair must not wait for the rest.
	ran := before.Runs(p.Processes...)
	if ran && p.Gate != nil {
		if err := p.Gate(ctx); err != nil {
			return err
		}
	}
	if err := withFiles(ctx, h, "keep", p.Files); err != nil {
		return err
	}
	if err = write(ctx); err == nil {
		err = r.try(ctx, h, p, func(ctx context.Context) error {
			if !r.Wary || !ran {
				return nil
			}
			return r.watchHost(ctx, h, p, before.Findings)
		})
	}
	return r.settle(ctx, h, p, err)
}

// try starts a part, and watches its processes until it works and more is done.
func (r *Roll) try(ctx context.Context, h *runtime.Host, p Part, more func(context.Context) error) error {
	watcher := process.Watcher{Spec: r.spec, Processes: p.Processes}
	if err := p.Start(ctx); err != nil {
		return r.explain(ctx, h, p, err)
	}
	return watcher.While(ctx, h, func(ctx context.Context) error {
		if err := p.Works(ctx); err != nil {
			return err
		}
		return more(ctx)
	})
}

// explain puts a process's own words in place of systemctl's.
func (r *Roll) explain(ctx context.Context, h *runtime.Host, p Part, err error) error {
	table, _ := process.Read(ctx, h) // without it, err stands
	for _, each := range p.Processes {
		if s := table.Of(each); each.IsUnit && s.Exited {
			return process.Explain(ctx, r.spec, h, each, s)
		}
	}
	return err
}

const (
	// soakTime outlasts the ten seconds in which a kubelet reports on its node and probes its pods.
	soakTime = 12 * time.Second
	// recoveryTime is for what a restart has made exit, such as a scheduler that has lost its lease.
	recoveryTime = 90 * time.Second
	// doubtTime is how long an interrupted change gets to prove itself.
	doubtTime = 30 * time.Second
)

// watchHost holds the first host's part for a while, and sees that each host has no new problem.
func (r *Roll) watchHost(ctx context.Context, h *runtime.Host, p Part, before vitals.Findings) error {
	if !r.borne[p.Name] {
		report.Waiting(ctx, p.Name+" to stay healthy")
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(deadline.Of(ctx, soakTime)):
		}
		if err := p.Works(ctx); err != nil {
			return err
		}
	}
	err := action.Do(ctx, h, action.Wait{For: "the host to be as healthy as before", Timeout: recoveryTime, Until: func(ctx context.Context, h *runtime.Host) error {
		now, err := vitals.Read(ctx, r.spec, h)
		if worse := now.Findings.Since(before); err == nil && len(worse) > 0 {
			return errors.New(worse[0].Problem)
		}
		return err
	}})
	r.borne[p.Name] = err == nil
	return err
}

// ErrUndone is part of the error of a change that was taken back.
var ErrUndone = errors.New("It is back on its old settings, and kk goes no further.")

// settle keeps a change that has worked, and takes back any other.
func (r *Roll) settle(ctx context.Context, h *runtime.Host, p Part, failure error) error {
	interrupted := errors.Is(ctx.Err(), context.Canceled)
	switch {
	case failure == nil:
		return p.Forget(context.WithoutCancel(ctx), h)
	case p.Final, errors.Is(failure, remote.ErrLost), interrupted && p.OneWay:
		return failure
	case interrupted:
		report.Warnf(ctx, "putting %s back on its old settings; a second Ctrl-C leaves that to the next run", p.Name)
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.PutBack(ctx, h, p); err != nil {
		return action.Permanent(fmt.Errorf("%w\n  It does not work with its old settings either: %s", failure, err.Error()))
	}
	if r.AfterUndo != nil {
		if err := action.Do(ctx, h, r.AfterUndo); err != nil {
			report.Warnf(ctx, "after putting %s back: %s", p.Name, firstLine(err))
		}
	}
	return action.Permanent(fmt.Errorf("%w\n  %w", failure, ErrUndone))
}

// PutBack restarts a part with what was kept. It forgets the copies once the part runs with them, whether it then works or not: no better ones will come.
func (r *Roll) PutBack(ctx context.Context, h *runtime.Host, p Part) error {
	if err := withFiles(ctx, h, "restore", p.Files, p.Programs); err != nil {
		return err
	}
	if p.Undo != nil {
		if err := p.Undo(ctx); err != nil {
			return err
		}
	}
	err := r.try(ctx, h, p, func(context.Context) error { return nil })
	return cmp.Or(err, p.Forget(ctx, h))
}

// Resume finishes a change that was cut off: it stays if it works, and is else taken back.
// Either way the run can go on, since the file may have been mended meanwhile.
func (r *Roll) Resume(ctx context.Context, h *runtime.Host, p Part) error {
	doubted := p
	if !p.OneWay {
		doubted.Works = func(ctx context.Context) error {
			limited, cancel := context.WithTimeout(ctx, deadline.Of(ctx, doubtTime))
			defer cancel()
			return p.Works(limited)
		}
	}
	err := r.settle(ctx, h, p, r.try(ctx, h, doubted, func(context.Context) error { return nil }))
	if err == nil || ctx.Err() != nil || errors.Is(err, remote.ErrLost) {
		return err
	}
	report.Warnf(ctx, "an interrupted change to %s is taken back: %s", p.Name, firstLine(err))
	return nil
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
