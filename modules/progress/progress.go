// Package progress holds all that changes during a run: how far each host has
// come. It starts from the survey, and keeps the hosts' records in step.
package progress

import (
	"context"
	"net/netip"
	"sync"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Hosts are the hosts as they are by now. Modules that overlap may share them.
type Hosts struct {
	want plan.Cluster

	mu sync.Mutex
	// These hold only what has changed, by the host's name.
	hosts     map[string]survey.Host
	endpoints map[string]netip.Addr
}

// New returns the hosts as the survey found them.
func New(want plan.Cluster) *Hosts {
	return &Hosts{want: want, hosts: map[string]survey.Host{}, endpoints: map[string]netip.Addr{}}
}

// Host returns what is on h by now.
func (p *Hosts) Host(h *runtime.Host) survey.Host {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.host(h)
}

func (p *Hosts) host(h *runtime.Host) survey.Host {
	if host, changed := p.hosts[h.Name]; changed {
		return host
	}
	return p.want.Found.Host(h.Name)
}

func (p *Hosts) note(h *runtime.Host, change func(*survey.Host)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	host := p.host(h)
	change(&host)
	p.hosts[h.Name] = host
}

// IsMember reports whether h answers, and is part of the cluster by now.
func (p *Hosts) IsMember(h *runtime.Host) bool {
	return p.Host(h).Standing(p.want.Name) == survey.Member
}

// CanAsk reports whether the API is best asked through h: the seed, or else a member that stays.
func (p *Hosts) CanAsk(h *runtime.Host) bool {
	if p.want.Founds() {
		return p.want.IsSeed(h)
	}
	return p.IsMember(h) && !p.want.Leaves(h.Name)
}

// LookAgain is for after the user's hooks, which may have installed containerd.
func (p *Hosts) LookAgain() task.Task {
	return task.RemoteTask{Name: "hosts", Desc: "Look at the hosts", Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
		again, err := survey.ReadHost(ctx, p.want.Spec, h)
		if err == nil {
			p.note(h, func(host *survey.Host) { *host = again })
		}
		return err
	})}
}

// HasEtcdData notes that a member has been started or restored on h.
func (p *Hosts) HasEtcdData(h *runtime.Host) {
	p.note(h, func(host *survey.Host) { host.Etcd.Data = true })
}

// Cleared notes that h has lost its control plane, its etcd and its keys.
func (p *Hosts) Cleared(h *runtime.Host) {
	p.note(h, func(host *survey.Host) { host.CA, host.Kubernetes, host.Etcd = "", nil, survey.EtcdService{} })
}

// EndpointAddress is what the API's domain means on h by now.
func (p *Hosts) EndpointAddress(h config.Host) netip.Addr {
	p.mu.Lock()
	defer p.mu.Unlock()
	if address, changed := p.endpoints[h.Name]; changed {
		return address
	}
	return p.want.FirstEndpoint(h)
}

// SetEndpointAddress is for the task that points h at its balancer.
func (p *Hosts) SetEndpointAddress(h config.Host, address netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endpoints[h.Name] = address
}
