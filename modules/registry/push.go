package registry

import (
	"context"
	"fmt"
	"net"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/registry/client"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const imagesAtOnce = 4

// Push fills privateRegistry from what the supplier has, if s.Pushes says so. Each registry
// host has its own storage, so each is filled, over its SSH connection.
func Push(s *cluster.State) pipeline.Module {
	m := pipeline.Module{Name: "push"}
	switch {
	case !s.Pushes():
	case len(s.HostsWith(config.RoleRegistry)) == 0:
		m.Tasks = []task.Task{task.LocalTask{
			Name: "images", Desc: "Push images", Timeout: cluster.TransferTimeout,
			Plan: func(ctx context.Context, _ *runtime.Runtime) (action.Plan, error) {
				return planPush(ctx, s, client.Client{Settings: s.Registry})
			},
		}}
	default:
		m.Tasks = []task.Task{task.RemoteTask{
			Name: "images", Desc: "Push images", Hosts: registryHosts, Timeout: cluster.TransferTimeout,
			Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
				c, err := clientOn(ctx, s, h)
				if err != nil {
					return action.Plan{}, err
				}
				plan, err := planPush(ctx, s, c)
				if err != nil && c.Certificate == nil {
					err = fmt.Errorf("%w\n  If this host is to run kk's own registry, run kk init registry first.", err)
				}
				return plan, err
			}),
		}}
	}
	return m
}

// clientOn returns a client for the registry on a host, whatever the workstation's DNS says.
func clientOn(ctx context.Context, s *cluster.State, h *runtime.Host) (client.Client, error) {
	certificate, err := s.RegistryCertificate(ctx, h.Runtime())
	return client.Client{
		Settings: s.Registry, Certificate: certificate,
		Dial: func(ctx context.Context, port string) (net.Conn, error) {
			conn, err := h.Conn().DialContext(ctx, "tcp", net.JoinHostPort(h.InternalAddress.String(), port))
			if err == nil {
				return conn, nil
			}
			// sshd may not allow forwarding.
			return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(h.Conn().Address(), port))
		},
	}, err
}

func planPush(ctx context.Context, s *cluster.State, c client.Client) (action.Plan, error) {
	b := s.Supplier.AtHand()
	if b == nil {
		return action.Plan{}, nil
	}
	uploads, err := client.Uploads(b, s.Registry.Rename)
	if err != nil {
		return action.Plan{}, err
	}
	var lacking []client.Upload
	var diff strings.Builder
	held := make([]bool, len(uploads))
	err = each(ctx, uploads, func(ctx context.Context, i int, u client.Upload) (err error) {
		held[i], err = c.Has(ctx, u)
		return err
	})
	for i, u := range uploads {
		if !held[i] {
			lacking = append(lacking, u)
			fmt.Fprintln(&diff, "push", u.Name)
		}
	}
	if err != nil || lacking == nil {
		return action.Plan{}, err
	}
	for _, u := range lacking {
		if err := b.Verify(ctx, u.Items()); err != nil {
			return action.Plan{}, err
		}
	}
	return action.Change(diff.String(), func(ctx context.Context) error {
		return each(ctx, lacking, func(ctx context.Context, _ int, u client.Upload) error {
			err := c.Push(ctx, u)
			if err == nil {
				report.Debugf(ctx, "pushed %s", u.Name)
			}
			return err
		})
	}), nil
}

// each stops at the first failure, since the others would say the same.
func each(ctx context.Context, uploads []client.Upload, do func(context.Context, int, client.Upload) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(imagesAtOnce)
	for i, u := range uploads {
		g.Go(func() error {
			if err := do(ctx, i, u); err != nil {
				return fmt.Errorf("%s: %w", u.Name, err)
			}
			return nil
		})
	}
	return g.Wait()
}
