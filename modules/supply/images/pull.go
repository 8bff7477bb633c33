package images

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var pullScript = containerd.Images + sh.Read(scripts, "pull")

// planPull first gives ctr the registries' settings, which an inherited containerd has only in its own config.
func (im Images) planPull(ctx context.Context, h *runtime.Host, items []artifact.Item) (action.Plan, error) {
	pull, err := planPull(im.want, h, items)
	if err != nil || pull.Apply == nil || !im.now.Host(h).InheritedRuntime {
		return pull, err
	}
	settings, err := im.runtimes.Registries().Plan(ctx, h)
	return roll.InOrder(settings, pull), err
}

// planPull has the node pull now what its pods would pull later, so that a
// failure is seen at once, and with its cause.
func planPull(want plan.Cluster, h *runtime.Host, items []artifact.Item) (action.Plan, error) {
	// Other makers' manifests need the second name that only this pull gives their images.
	items = slices.DeleteFunc(items, func(i artifact.Item) bool { return want.SkipPull && i.Part == artifact.Node })
	if len(items) == 0 {
		return action.Plan{}, nil
	}
	access, err := client.AccessTo(want.Registry, want.Registry.PrivateRegistry)
	if err != nil {
		return action.Plan{}, action.Permanent(err)
	}
	var login string
	if access.Username != "" {
		login = base64.StdEncoding.EncodeToString([]byte(access.Username + ":" + access.Password.Reveal()))
	}
	registry, _, _ := strings.Cut(want.Registry.PrivateRegistry, "/")
	var diff strings.Builder
	for _, item := range items {
		fmt.Fprintln(&diff, "pull", want.ImageName(item))
	}
	return action.Change(diff.String(), func(ctx context.Context) error {
		for _, item := range items {
			args := []string{want.Socket(), cluster.PinLabel, registry, want.ImageName(item)}
			// An add-on's manifests name the image as its maker does.
			if own := artifact.NameOnNode(item.Name); own != want.ImageName(item) {
				args = append(args, own)
			}
			out, err := h.Run(ctx, remote.Command{Script: pullScript, Args: args, Env: []string{"LOGIN=" + login}})
			if _, exited := errors.AsType[*runtime.ExitError](err); exited {
				err = pullError(registry, string(out.Stderr))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// symptoms are how containerd words each fault. The first that matches counts.
var symptoms = []struct {
	fault download.Fault
	texts []string
}{
	{download.FaultDNS, []string{"dial tcp: lookup "}},
	{download.FaultTLS, []string{"x509:", "tls:", "HTTP response to HTTPS client"}},
	{download.FaultConnection, []string{"dial tcp"}},
	{download.FaultLogin, []string{"401 Unauthorized", "403 Forbidden", "authorization failed", "access denied", "no basic auth credentials"}},
	{download.FaultAbsent, []string{": not found", "no match for platform"}},
}

func pullError(registry, stderr string) error {
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	last := lines[len(lines)-1]
	e := &client.Error{Registry: registry, Err: errors.New(last)}
	for _, s := range symptoms {
		for _, text := range s.texts {
			if e.Fault == download.FaultOther && strings.Contains(last, text) {
				e.Fault = s.fault
			}
		}
	}
	return e
}
