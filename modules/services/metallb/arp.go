package metallb

import (
	"context"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	proxyKey = "config.conf"
	// restartOwed is set in the same write as the change, so that it outlives an interruption.
	restartOwed = "kubekeel.io/restart-owed"
)

type proxyARP struct {
	IPVS struct {
		StrictARP *bool `yaml:"strictARP"`
	}
}

func forbidsStrictARP(stated config.Object) bool {
	var p proxyARP
	return stated.Decode(&p) == nil && p.IPVS.StrictARP != nil && !*p.IPVS.StrictARP
}

func withStrictARP(configuration string) (string, error) {
	var p proxyARP
	if err := yaml.Unmarshal([]byte(configuration), &p); err != nil || (p.IPVS.StrictARP != nil && *p.IPVS.StrictARP) {
		return configuration, err
	}
	p.IPVS.StrictARP = new(true)
	var over yaml.Node
	if err := over.Encode(p); err != nil {
		return "", err
	}
	return kube.Edit(configuration, &over)
}

// strictARP keeps the nodes, which all hold the pool's addresses under IPVS, from answering for them.
func (m *MetalLB) strictARP(ctx context.Context, master *runtime.Host) (action.Plan, error) {
	c := m.api.On(master)
	stored, err := kube.Get[kube.ConfigMap](ctx, c, kube.ProxyConfig)
	if err != nil || stored == nil {
		return action.Plan{}, err
	}
	old := stored.Data[proxyKey]
	wanted, err := withStrictARP(old)
	if err != nil {
		return action.Plan{}, action.Permanent(fmt.Errorf("cannot read %s: %w", stored.Object, err))
	}
	if wanted == old && stored.Metadata.Annotations[restartOwed] == "" {
		return action.Plan{}, nil
	}
	return action.Change(action.Diff(kube.ProxyConfig.String(), old, wanted)+"$ kubectl rollout restart daemonset/kube-proxy\n", func(ctx context.Context) error {
		text, err := json.Marshal(wanted)
		if err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}},"data":{%q:%s}}`, restartOwed, proxyKey, text)
		if err := c.Patch(ctx, kube.ProxyConfig, patch); err != nil {
			return err
		}
		if err := c.Restart(ctx, kube.Proxy); err != nil {
			return err
		}
		return c.Patch(ctx, kube.ProxyConfig, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, restartOwed))
	}), nil
}
