package controlplane

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
)

// deployProxy makes kube-proxy's objects. A new image or environment then reaches one node at a time by itself.
func (cp Planes) deployProxy(ctx context.Context, master *runtime.Host, text []byte, reconfigures bool) error {
	live := cp.want.Live.Proxy
	if _, err := withConfig(ctx, master, text, proxyScript); err != nil || live == nil || !reconfigures {
		return err
	}
	if live.Containers()[0].Image != proxyImage(cp.want) {
		return nil
	}
	return cp.api.On(master).Restart(ctx, kube.Proxy)
}

// reconfigureProxy restarts the pods itself. They have no readiness probe, so
// their DaemonSet would take a pod that exits for one that works, on every node.
func (cp Planes) reconfigureProxy(ctx context.Context, master *runtime.Host, text []byte) error {
	printed, err := withConfig(ctx, master, text, proxyScript, "--print-manifest")
	if err != nil {
		return err
	}
	wanted, err := proxyConfigIn(printed)
	if err != nil {
		return err
	}
	c := cp.api.On(master)
	store := func(text string) func(context.Context) error {
		return func(ctx context.Context) error { return c.SetData(ctx, kube.ProxyConfig, "config.conf", text) }
	}
	var others []string
	for _, node := range cp.want.Live.Nodes {
		h := master.Runtime().Host(node.Metadata.Name)
		if h == nil || !cp.want.InService(h) || node.Ready() != nil {
			others = append(others, node.Metadata.Name)
			continue
		}
		part := cp.proxyPart(c, h)
		part.Undo = store(cmp.Or(cp.want.Live.Stored.Proxy, cp.want.Live.ProxyConfiguration))
		if err := cp.roll.Change(ctx, h, part, store(wanted)); err != nil {
			return fmt.Errorf("on %s: %w", h.Name, err)
		}
	}
	if err := store(wanted)(ctx); err != nil {
		return err
	}
	for _, node := range others {
		if err := c.Delete(ctx, proxyPods.OnNode(node)); err != nil {
			return err
		}
	}
	return nil
}

var proxyPods = kube.Pods.In(kube.SystemNamespace).Labelled("k8s-app=kube-proxy")

func proxyConfigIn(manifests []byte) (string, error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(manifests)); ; {
		var object struct{ Data map[string]string }
		if err := decoder.Decode(&object); err != nil {
			return "", fmt.Errorf("finding kube-proxy's ConfigMap in what kubeadm printed: %w", err)
		}
		if text := object.Data["config.conf"]; text != "" {
			return text, nil
		}
	}
}

// proxyPart is h's kube-proxy. Its rules stay in force while it is down.
func (cp Planes) proxyPart(c kube.Client, h *runtime.Host) roll.Part {
	proxy := process.Process{Name: "kube-proxy"}
	var since time.Time
	return roll.Part{
		Name: proxy.Name, Processes: []process.Process{proxy},
		Start: func(ctx context.Context) error {
			table, err := process.Read(ctx, h)
			since = table.Now
			return cmp.Or(err, c.Delete(ctx, proxyPods.OnNode(h.Name)))
		},
		Works: func(ctx context.Context) error {
			return action.Do(ctx, h, action.Wait{For: "kube-proxy to write its rules", Timeout: 90 * time.Second, Until: func(ctx context.Context, h *runtime.Host) error {
				now, err := vitals.Read(ctx, cp.want.Spec, h)
				if err != nil {
					return err
				}
				if !now.Of(proxy).Started.After(since) {
					return errors.New("its new pod has not started")
				}
				for _, f := range now.Findings.Problems() {
					if f.Layer == vitals.Proxy && f.Subject != process.Bridge.Name {
						return errors.New(f.Problem)
					}
				}
				return nil
			}})
		},
	}
}
