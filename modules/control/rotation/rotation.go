package rotation

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Rotation is the modules of one pass, or of the end.
type Rotation struct {
	*State
	Want     plan.Cluster
	API      kube.API
	Pods     staticpod.Pods
	Kubelets kubelet.Kubelets
	Roll     *roll.Roll
}

// Pass keeps the new CAs on the hosts, and takes one host at a time through the pass that is due.
func (r Rotation) Pass() pipeline.Module {
	due := task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool {
		_, isDue := r.changes[h.Name]
		return isDue
	})
	holdsState := func(h *runtime.Host) bool { return r.Want.HoldsState(h.Host) }
	rolled := func(name, desc string, hosts task.Selector) task.Task {
		return task.RemoteTask{Name: name, Desc: desc, Hosts: hosts, Action: action.Func(r.change), Alone: r.Want.InService, Timeout: roll.Timeout}
	}
	return pipeline.Module{Name: "rotate", Tasks: []task.Task{
		task.RemoteTask{Name: "keep", Desc: "Keep the new CAs on the hosts", Hosts: task.Selector(task.AllHosts).Where(holdsState), Prepare: task.If(!r.Ends()), Action: action.For(r.keep)},
		rolled("control-planes", "Change the certificates of etcd and the control planes", due.Where(holdsState)),
		rolled("workers", "Change the workers' certificates", due.Where(func(h *runtime.Host) bool { return !holdsState(h) })),
	}}
}

func (r Rotation) keep(h *runtime.Host) (files action.Copies) {
	for _, a := range r.authorities {
		if h.Has(a.role) {
			files = append(files, action.Copy{Source: action.Bytes(a.kept), Dest: a.keptPath(), Mode: 0o600, Secret: true})
		}
	}
	return files
}

var told = map[pass]string{trust: "trust the new CAs beside the old", reissue: "use certificates from the new CAs", drop: "drop the old CAs"}

func (r Rotation) change(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	edits, part := r.changes[h.Name], r.part(h)
	diff := told[r.pass] + ", and restart " + part.Name + "\n"
	for _, e := range edits {
		diff += e.Path + "\n"
		part.Files = append(part.Files, roll.File{Path: e.Path, Previous: r.copies() + "/" + url.PathEscape(e.Path)})
	}
	effect.Announce(ctx, effect.Restart(part.Name), h.Name)
	return action.Change(diff, func(ctx context.Context) error {
		err := r.Roll.Change(ctx, h, part, func(ctx context.Context) error {
			for _, e := range edits {
				if err := action.Do(ctx, h, e); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			_, err = h.Run(ctx, remote.Command{Args: []string{"rm", "-rf", r.copies()}})
		}
		return err
	}), nil
}

// copies is the folder for what worked. While it stands, the host owes this pass's restart.
func (r Rotation) copies() string { return folder + "/previous-" + string(r.pass) }

// part is all on h that reads a certificate as it starts. etcd reads only its CAs so.
func (r Rotation) part(h *runtime.Host) roll.Part {
	isNode, isPlane := h.Has(config.RoleKubernetes), h.Has(config.RoleControlPlane)
	restartsEtcd := r.Want.RunsEtcd(h.Host) && r.pass != reissue
	own := r.Kubelets.Part(h)
	var names, pods []string
	if restartsEtcd {
		names = append(names, "etcd")
	}
	if isPlane {
		names, pods = append(names, "the control plane"), staticpod.Clients
	}
	if restartsEtcd && r.Want.EtcdKind().AsPods() {
		pods = append([]string{"etcd"}, pods...)
	}
	if isNode {
		names = append(names, own.Name)
	}
	onNode := func(ctx context.Context, step func(context.Context) error) error {
		if !isNode {
			return nil
		}
		return step(ctx)
	}
	return roll.Part{
		Name: cmp.Or(strings.Join(names, " and "), "nothing"),
		Gate: func(ctx context.Context) error {
			if err := r.Pods.CanSpareHost(ctx, h); err != nil {
				return err
			}
			return onNode(ctx, own.Gate)
		},
		Start: func(ctx context.Context) error {
			if pods != nil {
				if _, err := h.Run(ctx, staticpod.Stop(r.Want.Spec, pods...)); err != nil {
					return err
				}
			}
			if restartsEtcd && r.Want.EtcdKind().AsService() {
				if err := action.Do(ctx, h, action.Service{Name: etcd.Service().Name, State: action.Restarted}); err != nil {
					return err
				}
			}
			return onNode(ctx, own.Start)
		},
		Works: func(ctx context.Context) error {
			serves := action.Wait{For: "etcd and the control plane to be healthy", Timeout: 3 * time.Minute, Until: r.Pods.HostServes, Explain: staticpod.Explain}
			if err := action.Do(ctx, h, serves); err != nil {
				return err
			}
			return onNode(ctx, own.Works)
		},
	}
}

// End tells the cluster of the new CA. The hosts' folders go last, so that another run can finish this too.
func (r Rotation) End() pipeline.Module {
	return pipeline.Module{Name: "end", Tasks: []task.Task{
		task.RemoteTask{Name: "cluster-info", Desc: "Publish the new CA", Hosts: r.API.FirstMaster, Action: action.Func(r.publish), Attempts: 5},
		task.RemoteTask{Name: "pods", Desc: "Restart the cluster's own pods", Hosts: r.API.FirstMaster, Action: action.Func(r.restartPods), Timeout: roll.Timeout},
		task.RemoteTask{Name: "clear", Desc: "Remove what the rotation has kept", Hosts: task.Selector(task.AllHosts).Where(r.Want.WasMember), Action: action.Func(clearAway)},
	}}
}

var authorityLine = regexp.MustCompile(`certificate-authority-data: \S+`)

func (r Rotation) publish(ctx context.Context, master *runtime.Host) (action.Plan, error) {
	c, info := r.API.On(master), kube.ConfigMaps.In("kube-public").Named("cluster-info")
	m, err := kube.Get[kube.ConfigMap](ctx, c, info)
	if m == nil {
		return action.Plan{}, err
	}
	wanted := authorityLine.ReplaceAllLiteralString(m.Data["kubeconfig"], "certificate-authority-data: "+base64.StdEncoding.EncodeToString(pki.Encode(r.authorities[0].next.Raw)))
	if wanted == m.Data["kubeconfig"] {
		return action.Plan{}, nil
	}
	return action.Change("put the new CA into "+m.String()+"\n", func(ctx context.Context) error { return c.SetData(ctx, info, "kubeconfig", wanted) }), nil
}

// restartPods takes those that kk has installed and that talk to the API, which they verify with the CA that they started with.
func (r Rotation) restartPods(ctx context.Context, master *runtime.Host) (action.Plan, error) {
	c := r.API.On(master)
	candidates := append([]kube.Ref{kube.Proxy, kube.Deployments.In(kube.SystemNamespace).Named("coredns")}, r.Want.PodNetwork().Workloads...)
	if b := r.Want.LoadBalancer; b.Type == config.LoadBalancerMetalLB {
		candidates = append(candidates, kube.Deployments.In(b.Namespace).Named("metallb-controller"), kube.DaemonSets.In(b.Namespace).Named("metallb-speaker"))
	}
	var workloads []kube.Ref
	var diff string
	for _, ref := range candidates {
		if found, err := kube.Get[kube.Object](ctx, c, ref); err != nil {
			return action.Plan{}, err
		} else if found != nil {
			workloads, diff = append(workloads, ref), diff+"restart "+ref.String()+"\n"
		}
	}
	return action.Change(diff, func(ctx context.Context) error {
		for _, ref := range workloads {
			if err := c.Restart(ctx, ref); err != nil {
				return err
			}
			if err := action.Do(ctx, master, kube.Rollout{API: r.API, Workloads: []kube.Ref{ref}}); err != nil {
				return err
			}
		}
		report.Warnf(ctx, "kubeconfigs from before the rotation no longer work; kk kubeconfig makes new ones\n"+
			"  Your pods still reach the API, and trust the old CA until they restart. Restart them before you add a control plane.")
		return nil
	}), nil
}

func clearAway(_ context.Context, h *runtime.Host) (action.Plan, error) {
	return action.Change("remove "+folder+"\n", func(ctx context.Context) error {
		_, err := h.Run(ctx, remote.Command{Args: []string{"rm", "-rf", signerPath, folder}})
		return err
	}), nil
}
