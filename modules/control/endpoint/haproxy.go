package endpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// HealthPort is where haproxy says whether it works. KubeKey's, 8081, is now Flannel's.
const HealthPort = 9081

// The paths are KubeKey's.
const (
	haproxyPod    = staticpod.Folder + "/haproxy.yaml"
	haproxyConfig = "/etc/kubekey/haproxy/haproxy.cfg"
)

func hasHAProxy(spec cluster.Spec, h *runtime.Host) bool {
	return spec.Endpoint.Mode == config.EndpointHAProxy && !h.Has(config.RoleControlPlane)
}

type haproxySettings struct {
	Port, HealthPort   int
	Masters            []config.Host
	Image, Dir, Digest string
}

// haproxyFiles returns the config, the pod, and a digest by which that pod knows both.
func haproxyFiles(want plan.Cluster) (settings, pod action.Copy, digest string, err error) {
	data := haproxySettings{
		Port: want.Endpoint.Port, HealthPort: HealthPort, Masters: want.Staying(config.RoleControlPlane),
		Image: want.Registry.Rename(want.Versions.HAProxyImage()), Dir: path.Dir(haproxyConfig),
	}
	settings = action.Template{Template: templates.HAProxyConfig, Data: data, Dest: haproxyConfig, Mode: 0o644, Scope: kube.Scope}.Copy()
	text, err := settings.Source.ReadAll()
	data.Digest = fmt.Sprintf("%.8x", sha256.Sum256(append(text, data.Image...)))
	return settings, action.Template{Template: templates.HAProxyPod, Data: data, Dest: haproxyPod, Mode: 0o600, Scope: kube.Scope}.Copy(), data.Digest, err
}

func haproxy(want plan.Cluster) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		settings, pod, digest, err := haproxyFiles(want)
		if err != nil {
			return action.Plan{}, err
		}
		plan, err := action.Copies{settings, pod}.Plan(ctx, h)
		if plan.Apply != nil {
			// The pod must not start on the old config.
			plan = action.Change(plan.Diff, func(ctx context.Context) error {
				if err := action.Do(ctx, h, settings); err != nil {
					return err
				}
				return action.Do(ctx, h, pod)
			})
		}
		wait, _ := action.Wait{For: "haproxy to reach an API server", Until: serves(digest), Explain: explainHAProxy}.Plan(ctx, h)
		plan.Wait = wait.Wait
		return plan, err
	})
}

var healthScript = sh.Read(scripts, "haproxy-health")

func serves(digest string) func(context.Context, *runtime.Host) error {
	return func(ctx context.Context, h *runtime.Host) error {
		out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"timeout", deadline.Seconds(ctx, 2*time.Second), "bash", "-c", healthScript, strconv.Itoa(HealthPort)}})
		switch answer := string(out.Stdout); {
		case err != nil, strings.HasSuffix(answer, digest):
			return err
		case strings.Contains(answer, " 503 "):
			return errors.New("it reaches none")
		}
		return errors.New("it has not started")
	}
}

func explainHAProxy(ctx context.Context, h *runtime.Host) string {
	return staticpod.Logs(ctx, h, "haproxy") + kubelet.Journal(ctx, h)
}
