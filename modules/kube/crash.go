package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/lastwords"
)

// PodStatus is a pod, with what tells how its containers fare.
type PodStatus struct {
	Object
	Spec   struct{ NodeName string }
	Status struct {
		Conditions                               []Condition
		ContainerStatuses, InitContainerStatuses []containerStatus
	}
}

type containerStatus struct {
	Name             string
	RestartCount     int
	State, LastState struct {
		Terminated *struct{ StartedAt, FinishedAt time.Time }
		Running    *struct{}
	}
}

// IsReady reports whether the kubelet takes the pod to be.
func (p PodStatus) IsReady() bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// crashes tells the containers that keep exiting from now on from those that have in the past.
type crashes struct{ restarts map[string]int }

const (
	// A container has crashed at its third exit in a row, each within briefly of its start.
	// It may well exit once or twice while what it needs is still starting.
	crashRestarts = 2
	briefly       = 5 * time.Second
)

// check returns a permanent error, in the container's own words, if one of the pods has one.
func (w *crashes) check(ctx context.Context, c Client, pods Ref) error {
	found, err := List[PodStatus](ctx, c, pods)
	if err != nil {
		return err
	}
	isFirstLook := w.restarts == nil
	if isFirstLook {
		w.restarts = map[string]int{}
	}
	for _, p := range found {
		for _, s := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
			key, last := p.String()+"/"+s.Name, cmp.Or(s.State.Terminated, s.LastState.Terminated)
			if isFirstLook {
				w.restarts[key] = s.RestartCount
			}
			exitsAtOnce := s.State.Running == nil && last != nil && last.FinishedAt.Sub(last.StartedAt) <= deadline.Of(ctx, briefly)
			if exitsAtOnce && s.RestartCount-w.restarts[key] >= crashRestarts {
				return action.Permanent(fmt.Errorf("%s on %s exits as it starts: %s\n  Mend its settings in the file, then run the same command again.", s.Name, p.Spec.NodeName, c.lastWords(ctx, p, s.Name)))
			}
		}
	}
	return nil
}

func (c Client) lastWords(ctx context.Context, p PodStatus, container string) string {
	query := url.Values{"container": {container}, "tailLines": {strconv.Itoa(lastwords.Lines)}}
	log, err := c.ask(ctx, Request{Verb: VerbGet, Endpoint: Pods.In(p.Metadata.Namespace).Named(p.Metadata.Name).path() + "/log?" + query.Encode()}, answerTime)
	if err != nil {
		return "its log cannot be read: " + err.Error()
	}
	return lastwords.In(string(log))
}

// unlessCrashing runs f, and ends it as soon as one of the pods keeps exiting.
func unlessCrashing(ctx context.Context, c Client, pods Ref, f func(context.Context) error) error {
	watched, stop := context.WithCancel(ctx)
	var crash error
	var watching sync.WaitGroup
	watching.Go(func() {
		defer stop()
		for w := (crashes{}); crash == nil; {
			select {
			case <-watched.Done():
				return
			case <-time.After(deadline.Of(ctx, time.Second)):
			}
			if err := w.check(watched, c, pods); action.IsPermanent(err) {
				crash = err
			}
		}
	})
	err := f(watched)
	stop()
	if watching.Wait(); err != nil && crash != nil {
		return crash
	}
	return err
}
