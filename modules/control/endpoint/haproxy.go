package endpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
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
	haproxyConfig = staticpod.HAProxyConfig
)

func hasHAProxy(spec cluster.Spec, h *runtime.Host) bool {
	return spec.Endpoint.Mode == config.EndpointHAProxy && !h.Has(config.RoleControlPlane)
}

type haproxySettings struct {
	Port, HealthPort   int
	Masters            []config.Host
	Image, Dir, Digest string
	SELinux            bool
}

// haproxyFiles returns the config, the pod, and a digest by which that pod knows both.
func haproxyFiles(want plan.Cluster, image string) (settings, pod action.Copy, digest string, err error) {
	data := haproxySettings{
		Port: want.Endpoint.Port, HealthPort: HealthPort, Masters: want.Staying(config.RoleControlPlane),
		Image: image, Dir: path.Dir(haproxyConfig), SELinux: want.KeepsSELinux(),
	}
	settings = action.Template{Template: templates.HAProxyConfig, Data: data, Dest: haproxyConfig, Mode: 0o644, Scope: kube.Scope}.Copy()
	text, err := settings.Source.ReadAll()
	if data.SELinux {
		text = append(text, "selinux"...)
	}
	data.Digest = fmt.Sprintf("%.8x", sha256.Sum256(append(text, data.Image...)))
	return settings, action.Template{Template: templates.HAProxyPod, Data: data, Dest: haproxyPod, Mode: 0o600, Scope: kube.Scope}.Copy(), data.Digest, err
}

func (b Balancers) haproxy(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	image := b.want.Registry.Rename(b.want.Versions.HAProxyImage())
	if b.want.Inherits(h) && b.want.Origin != nil {
		image = b.want.Origin.HAProxyImage
		if stays, err := b.staysAsAdopted(ctx, h); err != nil || stays {
			return action.Plan{}, err
		}
	}
	settings, pod, digest, err := haproxyFiles(b.want, image)
	if err != nil {
		return action.Plan{}, err
	}
	// The pod must not start on the old config, so these go in order.
	configure, err := settings.Plan(ctx, h)
	if err != nil {
		return action.Plan{}, err
	}
	run, err := pod.Plan(ctx, h)
	if err != nil {
		return action.Plan{}, err
	}
	wait := action.Wait{For: "haproxy to reach an API server", Until: serves(digest), Explain: explainHAProxy}
	// One that the node does not use yet disturbs nothing.
	if !b.want.InService(h) || b.now.EndpointAddress(h.Host) != cluster.Loopback {
		plan := roll.InOrder(configure, run)
		watched, err := process.Watcher{Spec: b.want.Spec, Processes: process.Containers("haproxy")}.Around(wait).Plan(ctx, h)
		plan.Wait = watched.Wait
		return plan, err
	}
	return b.roll.Plan(h, func(h *runtime.Host) roll.Part {
		p := b.pods.Part(h, "haproxy")
		p.Undo = func(context.Context) error {
			wait.Until = serves("")
			if b.now.Host(h).Inherited {
				// KubeKey's tells of its health elsewhere.
				wait.Until = answers(netip.AddrPortFrom(cluster.Loopback, uint16(b.want.Endpoint.Port))).Until
			}
			return nil
		}
		p.Works = func(ctx context.Context) error { return action.Do(ctx, h, wait) }
		return p
	}, configure, run), nil
}

var backend = regexp.MustCompile(`(?m)^\s*server (\S+) `)

// staysAsAdopted reports whether h has KubeKey's haproxy, and that with the right control planes.
func (b Balancers) staysAsAdopted(ctx context.Context, h *runtime.Host) (bool, error) {
	texts, err := cluster.ReadFiles(ctx, h, haproxyConfig, haproxyPod)
	if err != nil || !bytes.Contains(texts[1], []byte("cfg-checksum")) {
		return false, err
	}
	masters, servers := b.want.Staying(config.RoleControlPlane), backend.FindAllStringSubmatch(string(texts[0]), -1)
	isMissing := func(m config.Host) bool {
		return !slices.ContainsFunc(servers, func(server []string) bool { return strings.EqualFold(server[1], m.Name) })
	}
	return len(servers) == len(masters) && !slices.ContainsFunc(masters, isMissing), nil
}

var healthScript = sh.Read(scripts, "haproxy-health")

// serves takes any haproxy if the digest is empty.
func serves(digest string) func(context.Context, *runtime.Host) error {
	return func(ctx context.Context, h *runtime.Host) error {
		out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"timeout", deadline.Seconds(ctx, 2*time.Second), "bash", "-c", healthScript, strconv.Itoa(HealthPort)}})
		switch answer := string(out.Stdout); {
		case err != nil, strings.Contains(answer, " 200 ") && strings.HasSuffix(answer, digest):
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
