package etcd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// firstStartPath holds, until a member has data, the settings that tell it whom to join.
const firstStartPath = "/run/kubekeel-etcd.env"

// growth brings the etcd hosts into the service.
type growth struct {
	Store
	// members are as they were before any host joined.
	members Members
	// first is the host that starts a new etcd, or nil.
	first *runtime.Host
}

func (g *growth) founder(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	hosts, err := serviceHosts(g.want)(ctx, rt)
	if len(hosts) == 0 || !g.want.Founds() || slices.ContainsFunc(hosts, func(h *runtime.Host) bool { return g.now.Host(h).Etcd.Data }) {
		return nil, err
	}
	g.first = hosts[0]
	return hosts[:1], err
}

func (g *growth) found(_ context.Context, h *runtime.Host) (action.Plan, error) {
	return action.Change("start "+g.want.EtcdKind().Name(h.Host)+" as the first member of a new etcd\n", func(ctx context.Context) error {
		if err := g.start(ctx, h, []config.EnvVar{{Name: "ETCD_INITIAL_CLUSTER_STATE", Value: "new"}}); err != nil {
			return err
		}
		return g.awaitFirstStart(ctx, h)
	}), nil
}

// start runs etcd with settings that are for its first start only.
func (g *growth) start(ctx context.Context, h *runtime.Host, once []config.EnvVar) error {
	text, err := action.Template{Template: templates.EtcdEnv, Data: once}.Render()
	if err != nil {
		return err
	}
	if _, err := h.Run(ctx, remote.Command{Script: `cat >"$1"`, Args: []string{firstStartPath}, Stdin: bytes.NewReader(text)}); err != nil {
		return err
	}
	return action.Do(ctx, h, Service())
}

func (g *growth) awaitFirstStart(ctx context.Context, h *runtime.Host) error {
	if err := action.Do(ctx, h, g.Healthy()); err != nil {
		return err
	}
	g.now.HasEtcdData(h)
	_, err := h.Run(ctx, remote.Command{Args: []string{"rm", "-f", firstStartPath}})
	return err
}

func (g *growth) await(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	read := func(ctx context.Context, h *runtime.Host) (err error) {
		g.members, _, err = g.list(ctx, h.Runtime())
		return err
	}
	if err := read(ctx, h); err == nil || errors.Is(err, action.ErrNotYet) {
		return action.Plan{}, err
	}
	wait := g.healthWait()
	wait.Until = read
	return g.watched(wait).Plan(ctx, h)
}

// pending selects the hosts that are not voting members with data of their own.
func (g *growth) pending() task.Selector {
	return serviceHosts(g.want).Where(func(h *runtime.Host) bool {
		m := g.members.Of(g.want.Spec, h.Host)
		return h != g.first && (m == nil || m.IsLearner || !g.now.Host(h).Etcd.Data)
	})
}

// hasData looks again: a member that an interrupted run started may have got its data since the survey.
func (g *growth) hasData(ctx context.Context, h *runtime.Host) (bool, error) {
	out, err := h.Conn().Run(ctx, remote.Command{Script: `[ -d "$1/member/wal" ]`, Args: []string{g.want.Etcd.DataDir}})
	return err == nil && out.ExitCode == 0, err
}

// removeStale makes way for a host that has lost its data. All such go before
// any joins, since etcd takes no new member while an old one is down.
func (g *growth) removeStale(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	m := g.members.Of(g.want.Spec, h.Host)
	hasData, err := g.hasData(ctx, h)
	switch {
	case err != nil:
		return action.Plan{}, err
	case hasData && m == nil && g.members != nil:
		return action.Plan{}, refusal.New(fmt.Sprintf("Wipe it with kk delete node %s, then run the same command again.", h.Name),
			"%s has etcd's data in %s, but is no longer a member", h.Name, g.want.Etcd.DataDir)
	case hasData, m == nil, m.Name == "":
		return action.Plan{}, nil
	}
	return g.PlanRemoval(ctx, h.Runtime(), h.Host)
}

func (g *growth) join(_ context.Context, h *runtime.Host) (action.Plan, error) {
	return action.Change("add "+g.want.EtcdKind().Name(h.Host)+" to etcd as a learner, and promote it\n", func(ctx context.Context) error {
		members, via, err := g.addLearner(ctx, h)
		if err != nil {
			return err
		}
		if err := g.start(ctx, h, []config.EnvVar{{Name: "ETCD_INITIAL_CLUSTER", Value: members.initialCluster(g.want.Spec, h.Host)}}); err != nil {
			return err
		}
		report.Waiting(ctx, "the learner to catch up")
		promote := change{
			of: h.Host, verb: "promote", done: func(m *Member) bool { return m != nil && !m.IsLearner },
			call: func(ctx context.Context) error { return g.admin.Promote(ctx, via, *members.Of(g.want.Spec, h.Host)) },
		}
		if err := g.insist(ctx, promote, h); err != nil {
			return err
		}
		return g.awaitFirstStart(ctx, h)
	}), nil
}

func (g *growth) addLearner(ctx context.Context, h *runtime.Host) (Members, *runtime.Host, error) {
	members, via, err := g.Read(ctx, h.Runtime())
	if err != nil || members.Of(g.want.Spec, h.Host) != nil {
		return members, via, err
	}
	if err := members.CanAdd(); err != nil {
		return nil, nil, err
	}
	// What a removed member left, short of a log, would get in the new one's way.
	if _, err := h.Run(ctx, remote.Command{Script: clearScript, Args: []string{g.want.Etcd.DataDir}}); err != nil {
		return nil, nil, err
	}
	add := change{
		of: h.Host, verb: "add", done: func(m *Member) bool { return m != nil },
		call: func(ctx context.Context) error {
			return g.admin.AddLearner(ctx, via, g.want.EtcdKind().Name(h.Host), g.want.EtcdPeerURL(h.Host))
		},
	}
	if err := g.insist(ctx, add, via); err != nil {
		return nil, nil, err
	}
	if members, via, err = g.list(ctx, h.Runtime()); err == nil && members.Of(g.want.Spec, h.Host) == nil {
		err = errors.New("etcd does not list the member that was just added")
	}
	return members, via, err
}

// initialCluster lists the members as one that joins on h must be told them.
func (ms Members) initialCluster(spec cluster.Spec, h config.Host) string {
	var all []string
	for _, m := range ms {
		name := m.Name
		switch {
		case slices.Contains(m.PeerURLs, spec.EtcdPeerURL(h)):
			name = spec.EtcdKind().Name(h)
		case name == "":
			name = m.hexID()
		}
		for _, peer := range m.PeerURLs {
			all = append(all, name+"="+peer)
		}
	}
	return strings.Join(all, ",")
}

var clearScript = sh.Read(scripts, "clear")
