// Package kube asks the API through a control-plane host, and runs kubectl and helm there as actions.
package kube

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	// AdminConf is the kubeconfig that kubeadm leaves on each control plane.
	AdminConf = "/etc/kubernetes/admin.conf"
	// Scope is the part of a host's record that deleting the cluster removes.
	Scope = "kubernetes"
	// CacheDir keeps kubectl's and helm's caches off the disk.
	CacheDir = "/run/kubekeel-cache"
)

// ConfigPath is where a rendered manifest is kept on the host.
func ConfigPath(name string) string { return path.Join("/etc/kubernetes", name) }

// API is the way to a cluster from its control-plane hosts.
type API struct {
	// Kubeconfig defaults to [AdminConf], and Helm to the one on the PATH.
	Kubeconfig, Helm string
	// Prefer, if set, picks the hosts among which [API.FirstMaster] chooses, unless it picks none.
	Prefer func(*runtime.Host) bool
	// On returns the client that asks from a host.
	On func(*runtime.Host) Client
}

// NewAPI returns an API that keeps one connection from each host that it asks through.
func NewAPI(kubeconfig string) API {
	api := API{Kubeconfig: kubeconfig}
	var mu sync.Mutex
	routes := map[*runtime.Host]*route{}
	api.On = func(h *runtime.Host) Client {
		mu.Lock()
		defer mu.Unlock()
		if routes[h] == nil {
			routes[h] = &route{kubectl: kubectl{api, h}}
		}
		return Client{routes[h]}
	}
	return api
}

func (a API) kubeconfig() string { return cmp.Or(a.Kubeconfig, AdminConf) }

// FirstMaster selects the first healthy control-plane host in the file's order.
// If none is healthy it selects the first that is connected, whose commands
// then say what is wrong.
func (a API) FirstMaster(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	masters := rt.Role(config.RoleControlPlane)
	if len(masters) == 0 {
		return nil, errors.New("the file names no control-plane host\n  Add one under roleGroups.control-plane.")
	}
	var connected []*runtime.Host
	for _, h := range masters {
		if h.Conn() != nil {
			connected = append(connected, h)
		}
	}
	if a.Prefer != nil && slices.ContainsFunc(connected, a.Prefer) {
		connected = slices.DeleteFunc(connected, func(h *runtime.Host) bool { return !a.Prefer(h) })
	}
	switch len(connected) {
	case 0:
		return masters[:1], masters[0].Connect(ctx)
	case 1:
		return connected, nil
	}
	// One that hangs must not hold up the next for long.
	answers := make([]chan error, len(connected))
	for i, h := range connected {
		answers[i] = make(chan error, 1)
		go func() { answers[i] <- a.On(h).Ready(ctx, netip.AddrPort{}) }()
		select {
		case err := <-answers[i]:
			if answers[i] <- err; err == nil {
				return connected[i : i+1], nil
			}
		case <-time.After(deadline.Of(ctx, time.Second)):
		}
	}
	for i, answer := range answers {
		if <-answer == nil {
			return connected[i : i+1], nil
		}
	}
	return connected[:1], nil
}

// OnFirstMaster runs f on the first master, for tasks that work on another host.
func (a API) OnFirstMaster(ctx context.Context, rt *runtime.Runtime, f func(master *runtime.Host) error) error {
	masters, err := a.FirstMaster(ctx, rt)
	if err != nil {
		return err
	}
	return f(masters[0])
}
