package metallb

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

func (m *MetalLB) namespace(*runtime.Host) kube.Apply {
	return kube.Apply{API: m.api, Manifest: kube.Manifest("metallb-namespace.yaml", templates.MetalLBNamespace, m.settings), Missing: m.want.Live == nil}
}

func (m *MetalLB) release(ctx context.Context, master *runtime.Host) (action.Plan, error) {
	values, err := m.values()
	if err != nil {
		return action.Plan{}, action.Permanent(err)
	}
	settings := m.settings
	return kube.Release{
		API: m.api, Name: releaseName, Namespace: settings.Namespace,
		Chart:  m.stock.Source(artifact.Item{Kind: artifact.KindChart, Name: "metallb", Version: m.version()}),
		Values: values,
		// Helm would wait for the speakers of dead nodes too.
		Wait:    settings.Wait && m.want.DeadNodes() == 0,
		Timeout: settings.Timeout,
		Proved:  true, Mends: true,
	}.Plan(ctx, master)
}

type component struct {
	Repository, Tag string
	Tolerations     []config.Object
}

// values returns kk's values, and then the file's.
func (m *MetalLB) values() ([][]byte, error) {
	settings := m.settings
	controllerImage, speakerImage := artifact.Versions{MetalLB: m.version()}.MetalLBImages()
	data := struct {
		Controller, Speaker component
		Affinity            config.Object
		IgnoreExcludeLB     bool
	}{Controller: m.component(controllerImage), Speaker: m.component(speakerImage), Affinity: settings.Affinity}

	noWorker := !slices.ContainsFunc(m.layout.nodes, func(n node) bool { return !n.controlPlane })
	// kubeadm labels control planes as unfit for load balancers.
	data.IgnoreExcludeLB = noWorker || m.pool.owner != nil
	data.Controller.Tolerations = slices.Clone(settings.Tolerations)
	var errs []error
	tolerate := func(c *component, key string) {
		var o config.Object
		errs = append(errs, yaml.Unmarshal(fmt.Appendf(nil, "{key: %q, operator: Exists}", key), &o))
		c.Tolerations = append(c.Tolerations, o)
	}
	if noWorker {
		tolerate(&data.Controller, kube.ControlPlaneRole)
	}
	for _, h := range m.want.Hosts {
		// No other node may announce the owner's address.
		if m.pool.owner != nil && slices.Contains(m.pool.owner.addresses, h.InternalAddress) {
			for _, taint := range h.Taints {
				tolerate(&data.Speaker, taint.Key)
			}
		}
	}
	ours, err := action.Template{Template: templates.MetalLBValues, Data: data}.Render()
	theirs, theirErr := yaml.Marshal(settings.Values)
	return [][]byte{ours, theirs}, errors.Join(append(errs, err, theirErr)...)
}

func (m *MetalLB) component(image string) component {
	image = m.want.Registry.Rename(image)
	colon := strings.LastIndexByte(image, ':')
	return component{Repository: image[:colon], Tag: image[colon+1:]}
}

// workloads are the controller and the speaker.
func (m *MetalLB) workloads() []kube.Ref {
	return []kube.Ref{kube.Deployments.In(m.settings.Namespace).Labelled(ownRelease), kube.DaemonSets.In(m.settings.Namespace).Labelled(ownRelease)}
}

func (m *MetalLB) rollout() kube.Rollout {
	return kube.Rollout{
		API: m.api, Workloads: m.workloads(),
		DeadNodes: m.want.DeadNodes(), Timeout: m.settings.Timeout,
	}
}

func (m *MetalLB) applyPool(*runtime.Host) kube.Apply {
	data := struct {
		Name, Namespace, Owner string
		Addresses              []string
	}{Name: poolName, Namespace: m.settings.Namespace, Addresses: m.pool.addresses()}
	if m.pool.owner != nil {
		data.Owner = m.pool.owner.hostname
	}
	return kube.Apply{API: m.api, Manifest: kube.Manifest("metallb-pool.yaml", templates.MetalLBPool, data), Missing: len(m.found.pools) == 0}
}

// webhook waits until the API server would take the pool.
func (m *MetalLB) webhook(_ *runtime.Host) action.Wait {
	namespace := m.settings.Namespace
	return action.Wait{
		For:     "MetalLB's webhook to accept the pool",
		Timeout: m.settings.Timeout,
		Until: func(ctx context.Context, h *runtime.Host) error {
			err := m.applyPool(h).Try(ctx, m.api.On(h))
			if kube.HasCode(err, http.StatusForbidden) {
				return action.Permanent(err)
			}
			return err
		},
		Explain: func(ctx context.Context, h *runtime.Host) string {
			return m.api.ExplainPods(namespace)(ctx, h) +
				"\n  If the controller runs, the API server cannot reach its port 9443: check the pod network and any firewall between the nodes."
		},
	}
}
