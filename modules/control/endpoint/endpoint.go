// Package endpoint gives every node a way to the API that outlives any one
// control plane: haproxy on each worker, kube-vip, or the user's balancer.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/services/podnet"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Balancers are the nodes' ways to the API.
type Balancers struct {
	want     plan.Cluster
	now      *progress.Hosts
	pods     staticpod.Pods
	kubelets kubelet.Kubelets
	roll     *roll.Roll
}

// New returns the Balancers of a run.
func New(want plan.Cluster, now *progress.Hosts, pods staticpod.Pods, kubelets kubelet.Kubelets, r *roll.Roll) Balancers {
	return Balancers{want, now, pods, kubelets, r}
}

// Switch runs each node's balancer, points the API's domain at it once it works,
// and then removes any that the file no longer has. It follows the joins.
func (b Balancers) Switch() pipeline.Module {
	nodes := cluster.Nodes.Where(func(h *runtime.Host) bool { return b.want.Answers(h) && !b.want.Leaves(h.Name) })
	proxied := nodes.Where(func(h *runtime.Host) bool { return hasHAProxy(b.want.Spec, h) })
	holders := nodes.Where(func(h *runtime.Host) bool { return hasKubeVIP(b.want.Spec, h) })
	rolled := func(t task.RemoteTask) task.Task { return b.roll.Task(t, b.want.InService) }
	return pipeline.Module{
		Name: "endpoint",
		Tasks: []task.Task{
			rolled(task.RemoteTask{Name: "haproxy", Desc: "Run haproxy on the workers", Hosts: proxied, Action: action.Func(b.haproxy)}),
			rolled(task.RemoteTask{Name: "kube-vip", Desc: "Run kube-vip", Hosts: holders, Parallel: 1, Action: action.Func(b.kubeVIP)}),
			rolled(task.RemoteTask{Name: "switch", Desc: "Point the nodes at their balancer", Hosts: nodes.Where(b.want.HasOwnLayout), Prepare: task.If(!b.want.System.SkipConfigureOS && b.want.NamesEndpoint()), Action: b.point()}),
			task.RemoteTask{Name: "cloud-init", Desc: "Keep that so after a reboot", Hosts: nodes.Where(b.want.HasOwnLayout), Prepare: task.If(!b.want.System.SkipConfigureOS), Action: hostos.AtBoot(b.want, b.now)},
			task.RemoteTask{Name: "retire", Desc: "Remove a balancer that is out of use", Hosts: nodes, Action: retire(b.want)},
		},
	}
}

// Convert replaces the earlier tool's haproxy, on a node that is drained.
func (b Balancers) Convert(hosts task.Selector) task.Task {
	return task.RemoteTask{Name: "haproxy", Desc: "Replace haproxy", Action: action.Func(b.haproxy), Timeout: roll.Timeout,
		Hosts: hosts.Where(func(h *runtime.Host) bool { return b.want.Converts(h) && hasHAProxy(b.want.Spec, h) }),
	}
}

// Service waits until each node reaches the API through its Service. A pod that
// asked too early would sit out a timeout, since the kernel remembers the miss.
func (b Balancers) Service() pipeline.Module {
	return pipeline.Module{Name: "kube-proxy", Tasks: []task.Task{task.RemoteTask{
		Name: "ready", Desc: "Wait for kube-proxy", Hosts: cluster.Nodes.Where(b.now.IsMember), Prepare: task.If(!b.want.Kubernetes.DisableKubeProxy),
		Action: action.For(func(*runtime.Host) action.Action {
			wait := answers(netip.AddrPortFrom(b.want.ServiceAddress(1), 443))
			wait.Explain = func(ctx context.Context, h *runtime.Host) string {
				return staticpod.Logs(ctx, h, "kube-proxy") + kubelet.Journal(ctx, h)
			}
			return process.Watcher{Spec: b.want.Spec, Processes: []process.Process{process.Kubelet, {Name: "kube-proxy"}}}.Around(wait)
		}),
	}}}
}

// owedMark stands from before the domain moves until all that had resolved it have restarted.
const owedMark = "endpoint/restart"

// resolvers are the containers that use the domain. They copy /etc/hosts as they start.
var resolvers = append(podnet.Resolvers(), "kube-proxy")

func (b Balancers) point() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		final := b.want.FinalEndpoint(h.Host)
		owed, err := h.Conn().Mark(ctx, owedMark)
		if err != nil || (owed == "" && b.now.EndpointAddress(h.Host) == final) {
			return action.Plan{}, err
		}
		target := b.want.Endpoint.Domain + " at what DNS says"
		if final.IsValid() {
			target = b.want.Endpoint.Domain + " at " + final.String()
		}
		if !b.want.IsNew(h) {
			effect.Announce(ctx, effect.Restart("kubelet"), h.Name)
		}
		return action.Change("point "+target+", and restart the kubelet and kube-proxy\n", func(ctx context.Context) error {
			if final.IsValid() {
				if err := action.Do(ctx, h, answers(netip.AddrPortFrom(final, uint16(b.want.Endpoint.Port)))); err != nil {
					return err
				}
			}
			move := func(ctx context.Context) error {
				if err := h.Conn().SetMark(ctx, kube.Scope, owedMark, "owed"); err != nil {
					return err
				}
				b.now.SetEndpointAddress(h.Host, final)
				return action.Do(ctx, h, hostos.EtcHosts(b.want, b.now))
			}
			if b.want.InService(h) {
				return b.roll.Change(ctx, h, b.way(h), move)
			}
			if err := move(ctx); err != nil {
				return err
			}
			return b.way(h).Start(ctx)
		}), nil
	})
}

// way is all on h that finds the API by its domain. The kubelet shows whether that works.
func (b Balancers) way(h *runtime.Host) roll.Part {
	p := b.kubelets.Part(h)
	restartKubelet := p.Start
	p.Name, p.Files, p.Programs = "the way to the API", []roll.File{{Path: "/etc/hosts", Previous: survey.PreviousHosts}}, nil
	p.Start = func(ctx context.Context) error {
		if _, err := h.Run(ctx, staticpod.Stop(b.want.Spec, resolvers...)); err != nil {
			return err
		}
		if err := restartKubelet(ctx); err != nil {
			return err
		}
		return h.Conn().SetMark(ctx, kube.Scope, owedMark, "")
	}
	return p
}

// Resume takes back a move that was interrupted, since only the API could prove it. The run makes it again.
func (b Balancers) Resume() task.RemoteTask {
	unsettled := cluster.Nodes.Where(func(h *runtime.Host) bool { return b.want.WasMember(h) && b.now.Host(h).EndpointUnsettled })
	return task.RemoteTask{Name: "endpoint", Desc: "Finish an interrupted restart", Hosts: unsettled, Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		return action.Change("give the host its old way to the API back\n", func(ctx context.Context) error { return b.roll.PutBack(ctx, h, b.way(h)) }), nil
	})}
}

// answers waits until a host can open a connection.
func answers(at netip.AddrPort) action.Wait {
	patience := 250 * time.Millisecond
	return action.Wait{
		For: at.String() + " to answer", Timeout: 2 * time.Minute,
		Until: func(ctx context.Context, h *runtime.Host) error {
			// Short tries catch the moment when it begins to answer, and each is longer, for a slow path.
			patience = min(patience+250*time.Millisecond, 3*time.Second)
			out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"timeout", deadline.Seconds(ctx, patience), "bash", "-c", `: <"/dev/tcp/$0/$1"`, at.Addr().String(), fmt.Sprint(at.Port())}})
			if err == nil && out.ExitCode != 0 {
				err = errors.New("no connection")
			}
			return err
		},
		Explain: func(context.Context, *runtime.Host) string {
			return "  Check controlPlaneEndpoint's address and port, and the balancer there. This host still uses its old way to the API."
		},
	}
}

func retire(want plan.Cluster) action.Action {
	spec := want.Spec
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		installed, err := h.Conn().Installed(ctx, kube.Scope)
		stale := slices.DeleteFunc(installed, func(path string) bool {
			switch path {
			case haproxyPod, haproxyConfig:
				return hasHAProxy(spec, h)
			case kubeVIPPod:
				return hasKubeVIP(spec, h)
			}
			return true
		})
		if err != nil || len(stale) == 0 {
			return action.Plan{}, err
		}
		return action.Change("remove "+strings.Join(stale, "\nremove ")+"\n", func(ctx context.Context) error {
			if slices.Contains(stale, kubeVIPPod) && spec.Endpoint.Mode != config.EndpointKubeVIP {
				if err := refuseUsedVIP(ctx, h, spec.Endpoint.Domain, want.Found.Host(h.Name).VIP); err != nil {
					return err
				}
			}
			return h.Conn().Remove(ctx, stale...)
		}), nil
	})
}
