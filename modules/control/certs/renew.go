package certs

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Renewal signs the certificates of an inventory again.
type Renewal struct {
	Inventory
	spec        cluster.Spec
	authorities []authority
}

// NewRenewal returns a Renewal for the members of a cluster.
func NewRenewal(spec cluster.Spec) *Renewal { return &Renewal{spec: spec} }

// Authorities reads the CAs' keys, which stay in memory, and refuses a CA that has expired.
func (r *Renewal) Authorities() pipeline.Module {
	return pipeline.Module{Name: "authorities", Required: true, Tasks: []task.Task{cluster.Decide("read", "Read the CAs", r.readAuthorities)}}
}

// Sign writes the new certificates. etcd reads its own for each connection, so
// it needs no restart, and a member whose certificates had expired is back at once.
func (r *Renewal) Sign() pipeline.Module {
	return pipeline.Module{
		Name:  "renew",
		Tasks: []task.Task{task.RemoteTask{Name: "sign", Desc: "Renew the certificates", Hosts: r.members(task.AllHosts), Parallel: 1, Action: action.Func(r.sign)}},
	}
}

// RenewControlPlane renews the certificates that kubeadm's upgrade would: those in
// its own folder. The components read them when they next start.
func RenewControlPlane(spec cluster.Spec) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		r := NewRenewal(spec)
		if err := r.Read(ctx, h); err != nil {
			return action.Plan{}, err
		}
		held := r.hosts.Get(h)
		held.certs = slices.DeleteFunc(held.certs, func(f found) bool { return !strings.HasPrefix(f.path, "/etc/kubernetes/") || f.kubelets() })
		r.hosts.Set(h, held)
		if !slices.ContainsFunc(held.certs, func(f found) bool { return f.keyPath != "" }) {
			report.Warnf(ctx, "the host has no key of a CA, so its certificates stay as they are")
			return action.Plan{}, nil
		}
		if err := r.readAuthorities(ctx, h.Runtime()); err != nil {
			return action.Plan{}, err
		}
		return r.sign(ctx, h)
	})
}

func (r *Renewal) members(hosts task.Selector) task.Selector {
	return hosts.Where(func(h *runtime.Host) bool { return len(r.hosts.Get(h).certs) > 0 })
}

func (r *Renewal) readAuthorities(ctx context.Context, rt *runtime.Runtime) error {
	for _, h := range rt.Hosts() {
		held := r.hosts.Get(h)
		for _, f := range held.certs {
			if f.keyPath == "" || slices.ContainsFunc(r.authorities, func(a authority) bool { return a.cert.Equal(f.Certificate) }) {
				continue
			}
			end := f.NotAfter.UTC().Format(time.DateOnly)
			if !f.NotAfter.After(held.now) {
				return refusal.New("Check that host's clock. kk certs rotate-ca replaces a CA only while it is valid.",
					"the CA %s on %s expired on %s", f.path, h.Name, end)
			}
			if f.NotAfter.Sub(held.now) < shortestLife {
				report.Warnf(ctx, "the CA %s expires on %s, and so will all that it signs; kk certs rotate-ca replaces it", f.path, end)
			}
			var key bytes.Buffer
			if _, err := h.Run(ctx, remote.Command{Args: []string{"cat", f.keyPath}, Stdout: &key}); err != nil {
				return err
			}
			a, err := newAuthority(f.Certificate, key.Bytes())
			if err != nil {
				return refusal.New("Put the right key back, from another host or from a backup.", "%s on %s is not the key of %s: %v", f.keyPath, h.Name, f.path, err)
			}
			r.authorities = append(r.authorities, a)
		}
	}
	if len(r.authorities) == 0 {
		return refusal.New("Build the cluster with kk create cluster, or bring it back with kk etcd restore.", "no host that answers has the key of a CA")
	}
	return nil
}

func (r *Renewal) sign(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	held := r.hosts.Get(h)
	var diff strings.Builder
	var changes []action.Action
	for _, f := range held.certs {
		if !due(f, held.now) {
			continue
		}
		if f.path == kubeletServing {
			fmt.Fprintf(&diff, "%s: remove it, so that the kubelet makes another\n", f.path)
			changes = append(changes, action.Command{Args: []string{"rm", "-f", kubeletServing, kubeletFolder + "/kubelet.key"}})
			continue
		}
		i := slices.IndexFunc(r.authorities, func(a authority) bool { return f.CheckSignatureFrom(a.cert) == nil })
		if i < 0 {
			report.Warnf(ctx, "%s stays as it is: no host that answers has the key of its CA, %q", f.path, f.Issuer.CommonName)
			continue
		}
		renewed, err := r.authorities[i].reissue(f.Certificate, held.now)
		if err != nil {
			return action.Plan{}, fmt.Errorf("signing %s: %w", f.path, err)
		}
		fmt.Fprintf(&diff, "%s: until %s\n", f.path, renewedUntil(f.Certificate, r.authorities[i].cert, held.now).UTC().Format(time.DateOnly))
		changes = append(changes, replace(f, renewed))
	}
	if len(changes) == 0 {
		return action.Plan{}, nil
	}
	return action.Change(diff.String(), func(ctx context.Context) error {
		if r.kubeletDue(h) {
			if err := h.Conn().SetMark(ctx, kube.Scope, restartMark, "owed"); err != nil {
				return err
			}
		}
		for _, change := range changes {
			if err := action.Do(ctx, h, change); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func replace(f found, renewed []byte) action.Edit {
	return action.Edit{Path: f.path, Secret: true, Change: func(text string) (string, error) {
		swapped, err := swap([]byte(text), f.Raw, renewed)
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.path, err)
		}
		return string(swapped), nil
	}}
}

func (r *Renewal) kubeletDue(h *runtime.Host) bool {
	held := r.hosts.Get(h)
	return slices.ContainsFunc(held.certs, func(f found) bool { return f.kubelets() && due(f, held.now) })
}
