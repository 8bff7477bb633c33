package kube

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/kubekeel/kubekeel/core/report"
)

// route is the [Carrier] from one host: the tunnel where that works, and else kubectl.
type route struct {
	kubectl

	mu     sync.Mutex
	login  *login
	tunnel *tunnel
	// forwards says that the tunnel has worked, and refuses that sshd is known not to allow it.
	forwards, refuses atomic.Bool
}

// open reads the kubeconfig, once it is there.
func (r *route) open(ctx context.Context) (*login, *tunnel, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.login == nil {
		l, err := readLogin(ctx, r.host, r.api.kubeconfig())
		if err != nil {
			return nil, nil, err
		}
		if r.login = &l; l.tls != nil {
			r.tunnel = newTunnel(ctx, r.host, l)
		}
	}
	return r.login, r.tunnel, nil
}

func (r *route) Carry(ctx context.Context, request Request) (io.ReadCloser, error) {
	_, tunnel, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	if tunnel == nil || r.refuses.Load() {
		return r.kubectl.Carry(ctx, request)
	}
	answer, err := tunnel.Carry(ctx, request)
	undialled, failed := errors.AsType[*dialError](err)
	if !failed {
		r.forwards.Store(true)
	}
	if !failed || r.forwards.Load() {
		return answer, err
	}
	// sshd's refusal, or SELinux's, can look like a server that is down. kubectl tells them apart.
	answer, err = r.kubectl.Carry(ctx, request)
	if err == nil && !tunnel.opens(ctx, undialled.address) && !r.refuses.Swap(true) {
		report.Debugf(ctx, "kubectl carries the requests to the API from %s: %v", r.host.Name, undialled)
	}
	return answer, err
}

// defaultNamespace returns the one that kubectl gives to objects that name none.
func (c Client) defaultNamespace(ctx context.Context) (string, error) {
	r, ok := c.Carrier.(*route)
	if !ok {
		return "default", nil
	}
	l, _, err := r.open(ctx)
	if err != nil {
		return "", err
	}
	return cmp.Or(l.namespace, "default"), nil
}
