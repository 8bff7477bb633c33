// Package leave takes hosts out of a cluster, alive or dead.
package leave

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Departure is the removal of the hosts in the State's Leaving.
type Departure struct {
	// Evict moves a node's pods away.
	nodes.Evict
	s *cluster.State
	// hasMembers says that etcd lists one of the hosts.
	hasMembers bool
}

// New returns the removal of the named hosts, which the file need not list.
func New(s *cluster.State, names []string, drain nodes.Evict) *Departure {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		host := config.Host{Name: strings.ToLower(name)}
		if i := slices.IndexFunc(s.Hosts, func(h config.Host) bool { return h.Name == host.Name }); i >= 0 {
			host = s.Hosts[i]
		}
		s.Leaving = append(s.Leaving, host)
	}
	s.KeepsSettings, drain.API = true, s.API
	return &Departure{Evict: drain, s: s}
}

// Hosts selects those that leave, and that the file lists.
func (d *Departure) Hosts(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	return task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool { return d.s.Leaves(h.Name) })(ctx, rt)
}

// Check refuses a removal that the cluster would not survive. It follows the survey.
func (d *Departure) Check() pipeline.Module {
	return pipeline.Module{Name: "leave-check", Required: true, Tasks: []task.Task{cluster.Decide("safe", "Check that the cluster can spare the hosts", d.check)}}
}

func (d *Departure) check(ctx context.Context, rt *runtime.Runtime) error {
	s := d.s
	if !slices.ContainsFunc(rt.Role(config.RoleControlPlane), func(h *runtime.Host) bool { return s.IsMember(h) && !s.Leaves(h.Name) }) {
		return refusal.New("Add or bring back another first, or remove everything with kk delete cluster.", "no control plane that answers would be left")
	}
	var members etcd.Members
	if s.Etcd.Type != config.EtcdExternal {
		var err error
		if members, _, err = etcd.Read(ctx, s, rt); err != nil {
			return err
		}
	}
	for i := range s.Leaving {
		if err := d.identify(&s.Leaving[i], rt, members); err != nil {
			return err
		}
		if h := s.Leaving[i]; h.InternalAddress == s.Endpoint.Address && (s.Endpoint.Mode == config.EndpointSingle || s.Endpoint.Mode == config.EndpointExternal) {
			return refusal.New("Change controlPlaneEndpoint in the file and run kk create cluster first.", "every node reaches the API at the address of %s", h.Name)
		}
	}
	// The dead go first, since each of those makes the quorum easier to keep.
	slices.SortStableFunc(s.Leaving, func(a, b config.Host) int { return cmp.Compare(votes(members.Of(s, a)), votes(members.Of(s, b))) })
	for _, h := range s.Leaving {
		if m := members.Of(s, h); m != nil {
			if err := members.CanRemove(*m); err != nil {
				return err
			}
			id := m.ID
			d.hasMembers = true
			members = slices.DeleteFunc(members, func(m etcd.Member) bool { return m.ID == id })
		}
	}
	return nil
}

// HasMembers reports, after the check, whether etcd lists one of the hosts.
func (d *Departure) HasMembers(*runtime.Runtime) bool { return d.hasMembers }

func votes(m *etcd.Member) int {
	if m != nil && m.Problem == "" {
		return 1
	}
	return 0
}

// identify finds the address of a host that the file does not list.
func (d *Departure) identify(h *config.Host, rt *runtime.Runtime, members etcd.Members) error {
	node, member := d.s.Live.Node(h.Name), members.Of(d.s, *h)
	switch {
	case rt.Host(h.Name) != nil:
	case node != nil && len(node.InternalIPs()) > 0:
		h.InternalAddress = node.InternalIPs()[0]
	case member != nil:
		peer, _ := netip.ParseAddrPort(strings.TrimPrefix(member.PeerURLs[0], "https://"))
		h.InternalAddress = peer.Addr()
	case node == nil:
		return refusal.Input("kk status lists the names.", "neither the file nor the cluster has a host %q", h.Name)
	}
	return nil
}

// Drain moves the pods off the nodes that can still end them.
func (d *Departure) Drain() pipeline.Module {
	alive := task.Selector(d.Hosts).Where(func(h *runtime.Host) bool {
		node := d.s.Live.Node(h.Name)
		return d.s.IsMember(h) && node != nil && node.Ready() == nil
	})
	return pipeline.Module{Name: "drain", Tasks: []task.Task{
		task.RemoteTask{Name: "evict", Desc: "Move the pods away", Hosts: alive, Action: d.Evict, Rollback: nodes.Uncordon(d.API), Attempts: 3, Timeout: d.Limit()},
	}}
}

// Etcd takes the hosts' members out, one at a time.
func (d *Departure) Etcd() pipeline.Module {
	m := pipeline.Module{Name: "etcd"}
	for i := range d.s.Leaving {
		m.Tasks = append(m.Tasks, task.LocalTask{Name: fmt.Sprint("remove-", i+1), Desc: "Remove a member of etcd", Attempts: 3,
			Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
				return etcd.PlanRemoval(ctx, d.s, rt, d.s.Leaving[i])
			}})
	}
	return m
}

// Forget deletes the Node objects. It follows the reset, or a kubelet would register again.
func (d *Departure) Forget() pipeline.Module {
	var objects []string
	for _, h := range d.s.Leaving {
		objects = append(objects, "node/"+h.Name)
	}
	return pipeline.Module{Name: "node", Tasks: []task.Task{
		task.RemoteTask{Name: "delete", Desc: "Delete the nodes", Hosts: d.s.FirstMaster, Action: kube.Delete{API: d.API, Objects: objects}, Attempts: 5},
		cluster.Decide("advise", "Say what is left to do", func(ctx context.Context, rt *runtime.Runtime) error {
			for _, h := range d.s.Leaving {
				if listed := rt.Host(h.Name); listed == nil || !d.s.Host(listed).Seen {
					report.Warnf(ctx, "%s was not wiped. Before it runs on this network again, reinstall it; or list it, and run kk delete node again.", h.Name)
				} else {
					report.Infof(ctx, "Take %s out of the file, or the next kk create cluster adds it again.", h.Name)
				}
			}
			return nil
		}),
	}}
}
