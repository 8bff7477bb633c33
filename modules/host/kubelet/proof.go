package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Files are those that a kubelet runs with, and Programs its own.
var Files, Programs = roll.Beside(ConfigPath, instancePath, flagsPath, unitPath, dropInPath), roll.Beside(programPath)

// Part returns h's kubelet, for one change. It works if it is heard from again, and its node is no worse.
func (k Kubelets) Part(h *runtime.Host) roll.Part {
	p := &proof{Kubelets: k, host: h}
	return roll.Part{
		Name: "the kubelet", Processes: []process.Process{process.Kubelet}, Files: Files, Programs: Programs,
		Gate: p.lookBefore, Start: p.start,
		Works: func(ctx context.Context) error {
			return action.Do(ctx, h, action.Wait{For: "the kubelet to do its work", Timeout: p.patience(), Until: p.works, Explain: Journal})
		},
	}
}

type proof struct {
	Kubelets
	host *runtime.Host
	// before is nil where the API cannot tell.
	before *standing
	// started is by the host's clock, as a lease's times are.
	started time.Time
}

// patience is longer in an upgrade, where a new kubelet may restart the only API server.
func (p *proof) patience() time.Duration {
	if p.roll.Wary {
		return 45 * time.Second
	}
	return 3 * time.Minute
}

func (p *proof) lookBefore(ctx context.Context) error {
	if p.want.Live == nil || p.want.Mends || p.want.Live.Node(p.host.Name) == nil {
		return nil
	}
	return action.Do(ctx, p.host, action.Wait{For: "the API to tell of the node", Timeout: time.Minute, Until: func(ctx context.Context, _ *runtime.Host) (err error) {
		p.before, err = p.look(ctx)
		return err
	}})
}

func (p *proof) start(ctx context.Context) error {
	service := p.service(p.host)
	service.State = action.Restarted
	if err := action.Do(ctx, p.host, service); err != nil {
		return err
	}
	table, err := process.Read(ctx, p.host)
	p.started = table.Now
	return err
}

var listensScript = sh.Read(scripts, "listens")

func (p *proof) works(ctx context.Context, h *runtime.Host) error {
	if out, err := h.Conn().Run(ctx, remote.Command{Script: listensScript}); err != nil || out.ExitCode != 0 {
		return cmp.Or(err, errors.New("it does not listen"))
	}
	// A node that was not Ready may lack what a later step brings.
	if wasReady := p.before != nil && p.before.node.Ready() == nil; !wasReady {
		return nil
	}
	now, err := p.look(deadline.Hurry(ctx, 0.25))
	if err != nil {
		return err
	}
	return now.noWorseThan(p.before, p.started)
}

// standing is what the API says of a node.
type standing struct {
	node    *kube.Node
	renewed time.Time
	// turnedOut are the pods that the kubelet has rejected or evicted.
	turnedOut []pod
}

type pod struct {
	kube.Object
	Status struct{ Reason, Message string }
}

var leases = kube.Ref{GroupVersion: "coordination.k8s.io/v1", Plural: "leases", Namespace: "kube-node-lease"}

func (p *proof) look(ctx context.Context) (*standing, error) {
	masters, err := p.api.FirstMaster(ctx, p.host.Runtime())
	if err != nil {
		return nil, err
	}
	c, name, s := p.api.On(masters[0]), p.host.Name, &standing{}
	if s.node, err = kube.Get[kube.Node](ctx, c, kube.Nodes.Named(name)); s.node == nil {
		return nil, cmp.Or(err, fmt.Errorf("the cluster has no node %s", name))
	}
	lease, err := kube.Get[struct{ Spec struct{ RenewTime time.Time } }](ctx, c, leases.Named(name))
	if err != nil {
		return nil, err
	}
	if lease != nil {
		s.renewed = lease.Spec.RenewTime
	}
	failed := kube.Pods.OnNode(name)
	failed.Fields += ",status.phase=Failed"
	pods, err := kube.List[pod](ctx, c, failed)
	// A pod that has failed by itself has no reason.
	s.turnedOut = slices.DeleteFunc(pods, func(p pod) bool { return p.Status.Reason == "" })
	return s, err
}

func (s *standing) noWorseThan(before *standing, started time.Time) error {
	for _, c := range s.node.Pressures() {
		if !slices.ContainsFunc(before.node.Pressures(), func(old kube.Condition) bool { return old.Type == c.Type }) && s.renewed.After(started) {
			return fmt.Errorf("the node reports %s: %s", c.Type, c.Message)
		}
	}
	for _, p := range s.turnedOut {
		if !slices.ContainsFunc(before.turnedOut, func(old pod) bool { return old.String() == p.String() }) {
			// It stays so, and must not count against the old settings.
			before.turnedOut = s.turnedOut
			return action.Permanent(fmt.Errorf("the kubelet has turned out %s: %s", p.Object, cmp.Or(p.Status.Message, p.Status.Reason)))
		}
	}
	if !s.renewed.After(started) {
		return fmt.Errorf("the API has not heard from the node %s since the restart", s.node.Metadata.Name)
	}
	return s.node.Ready()
}
