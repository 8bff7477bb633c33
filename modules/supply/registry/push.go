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
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const imagesAtOnce = 4

// Check only looks. It fails, before any host is changed, where [Push] would:
// on a registry that cannot be used, or a damaged image. It follows [supply.Stock.Check].
func Check(spec cluster.Spec, stock *supply.Stock) pipeline.Module {
	return pushModule(spec, stock, "push-check", "Check the registry", func(ctx context.Context, c client.Client) (action.Plan, error) {
		_, err := planPush(ctx, spec, stock, c)
		return action.Plan{}, err
	})
}

// Push fills privateRegistry from what the supplier has, if that is for kk to do. Each registry
// host has its own storage, so each is filled, over its SSH connection.
func Push(spec cluster.Spec, stock *supply.Stock) pipeline.Module {
	return pushModule(spec, stock, "push", "Push images", func(ctx context.Context, c client.Client) (action.Plan, error) {
		return planPush(ctx, spec, stock, c)
	})
}

func pushModule(spec cluster.Spec, stock *supply.Stock, name, desc string, plan func(context.Context, client.Client) (action.Plan, error)) pipeline.Module {
	m := pipeline.Module{Name: name}
	switch {
	case !stock.Pushes():
	case len(spec.HostsWith(config.RoleRegistry)) == 0:
		m.Tasks = []task.Task{task.LocalTask{
			Name: "images", Desc: desc, Timeout: cluster.TransferTimeout,
			Plan: func(ctx context.Context, _ *runtime.Runtime) (action.Plan, error) {
				return plan(ctx, client.Client{Settings: spec.Registry})
			},
		}}
	default:
		m.Tasks = []task.Task{task.RemoteTask{
			Name: "images", Desc: desc, Hosts: registryHosts, Timeout: cluster.TransferTimeout,
			Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
				c, err := clientOn(ctx, spec, stock, h)
				if err != nil {
					return action.Plan{}, err
				}
				p, err := plan(ctx, c)
				if err != nil && c.Certificate == nil && download.FaultOf(err) == download.FaultConnection {
					err = fmt.Errorf("%w\n  If this host is to run kk's own registry, run kk init registry first.", err)
				}
				return p, err
			}),
		}}
	}
	return m
}

// clientOn returns a client for the registry on a host, whatever the workstation's DNS says.
func clientOn(ctx context.Context, spec cluster.Spec, stock *supply.Stock, h *runtime.Host) (client.Client, error) {
	certificate, err := stock.RegistryCertificate(ctx, h.Runtime())
	return client.Client{
		Settings: spec.Registry, Certificate: certificate,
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

func planPush(ctx context.Context, spec cluster.Spec, stock *supply.Stock, c client.Client) (action.Plan, error) {
	b := stock.AtHand()
	if b == nil {
		return action.Plan{}, nil
	}
	uploads, err := client.Uploads(b, spec.Registry.Rename)
	if err != nil {
		return action.Plan{}, err
	}
	var lacking []client.Upload
	var items []artifact.Item
	var diff strings.Builder
	held := make([]bool, len(uploads))
	err = each(ctx, uploads, func(ctx context.Context, i int, u client.Upload) (err error) {
		held[i], err = c.Has(ctx, u)
		return err
	})
	for i, u := range uploads {
		if !held[i] {
			lacking, items = append(lacking, u), append(items, u.Items()...)
			fmt.Fprintln(&diff, "push", u.Name)
		}
	}
	if err != nil || lacking == nil {
		return action.Plan{}, err
	}
	if err := b.Verify(ctx, items); err != nil {
		return action.Plan{}, err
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
