package adoption

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// Depth is how closely a cluster is read.
type Depth bool

const (
	// Glance is enough to tell whether the cluster is healthy.
	Glance Depth = false
	// Study also asks kubeadm and containerd for their defaults, so that every setting can be told from those.
	Study Depth = true
)

// Gather reads the hosts, and the API if live is not nil. It leaves nothing on them.
func Gather(ctx context.Context, hosts []*runtime.Host, found survey.Found, api kube.API, depth Depth) (Evidence, error) {
	e := Evidence{Live: found.Live}
	hosts = slices.Clone(hosts)
	slices.SortStableFunc(hosts, func(a, b *runtime.Host) int { return cmp.Compare(rank(a), rank(b)) })
	for _, h := range hosts {
		e.Hosts = append(e.Hosts, &Host{Host: h.Host, Found: found.Host(h.Name)})
	}
	evidenceOf := func(h *runtime.Host) *Host { return e.Hosts[slices.Index(hosts, h)] }
	var g errgroup.Group
	g.Go(func() error {
		return cluster.OnEach(ctx, hosts, func(ctx context.Context, h *runtime.Host) error { return evidenceOf(h).read(ctx, h, depth) })
	})
	if e.Live != nil && len(hosts) > 0 {
		master := hosts[0].Runtime().Host(e.Live.Via)
		g.Go(func() (err error) {
			e.Workloads, err = kube.List[kube.Workload](ctx, api.On(master), kube.DaemonSets, kube.Deployments)
			return err
		})
		g.Go(func() (err error) {
			e.Services, err = kube.List[kube.Service](ctx, api.On(master), kube.Services)
			return err
		})
	}
	// A kubeadm that is too old could not read the question.
	if err := g.Wait(); err != nil || depth == Glance || e.RefuseUnfit() != nil {
		return e, err
	}
	return e, cluster.OnEach(ctx, hosts, func(ctx context.Context, h *runtime.Host) (err error) {
		if planes := e.controlPlanes(); len(planes) > 0 && planes[0] == evidenceOf(h) {
			e.Defaults, err = readDefaults(ctx, h)
		}
		return cmp.Or(err, evidenceOf(h).readStock(ctx, h))
	})
}

func rank(h *runtime.Host) int {
	if h.Has(config.RoleControlPlane) {
		return 0
	}
	return 1
}

var factsScript = sh.Read(scripts, "facts")

const runtimeConfigPath = "/etc/containerd/config.toml"

func (e *Host) read(ctx context.Context, h *runtime.Host, depth Depth) error {
	out, err := h.Run(ctx, remote.Command{Script: factsScript})
	if err != nil {
		return err
	}
	e.Facts = parseFacts(string(out.Stdout))
	files := []struct {
		path string
		text *string
	}{
		{kubelet.ConfigPath, &e.KubeletConfig}, {etcd.EnvPath, &e.EtcdEnv}, {"/usr/local/bin/kube-scripts/etcd-backup.sh", &e.BackupScript},
		{"/etc/hosts", &e.EtcHosts}, {runtimeConfigPath, &e.RuntimeConfig}, {pki.Dir + "apiserver.crt", &e.APICert},
	}
	pods := []string{"etcd", apiServer, controllerManager, scheduler, "haproxy", "kube-vip"}
	var paths []string
	for _, name := range pods {
		paths = append(paths, staticpod.Path(name))
	}
	for _, f := range files {
		paths = append(paths, f.path)
	}
	texts, err := cluster.ReadFiles(ctx, h, paths...)
	if err != nil {
		return err
	}
	for i, name := range pods {
		e.Pods = append(e.Pods, parsePod(name, texts[i]))
	}
	for i, f := range files {
		*f.text = string(texts[len(pods)+i])
	}
	if depth == Glance {
		return nil
	}
	if e.Containerd != "" {
		out, err := h.Run(ctx, remote.Command{Args: []string{"containerd", "config", "default"}})
		if e.RuntimeDefaults = string(out.Stdout); err != nil {
			return err
		}
	}
	return e.readNamed(ctx, h)
}

func (e *Host) readNamed(ctx context.Context, h *runtime.Host) error {
	var paths []string
	for _, name := range []string{"etcd-cafile", "etcd-certfile", "etcd-keyfile"} {
		paths = append(paths, e.Pod(apiServer).flag(name))
	}
	for _, s := range runtimeSettings(e.RuntimeConfig) {
		if strings.HasSuffix(s.name(), "_file") && slices.Contains(s.path, "tls") {
			paths = append(paths, s.value)
		}
	}
	if e.Found.Docker {
		paths = append(append(paths, dockerConfigPath, dockerLoginsPath), e.DockerCerts...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	texts, err := cluster.ReadFiles(ctx, h, paths...)
	e.Named = map[string]string{}
	for i, text := range texts {
		e.Named[paths[i]] = string(text)
	}
	return err
}

// readStock gives kubeadm only what every cluster must say, so that all else in the real manifests is somebody's choice.
func (e *Host) readStock(ctx context.Context, h *runtime.Host) error {
	api := e.Pod(apiServer)
	if api.Name == "" {
		return nil
	}
	data := struct {
		Node, Address, Port, Version, Name, Domain, Pods, Services, EtcdData string
		Etcd                                                                 config.ExternalEtcd
	}{
		Node: e.Name, Address: api.flag("advertise-address"), Port: cmp.Or(api.flag("secure-port"), "6443"), Version: tagOf(api.Image),
		Name: e.Pod(controllerManager).flag("cluster-name"), Domain: parseKubelet(e.KubeletConfig).Domain,
		Pods: e.Pod(controllerManager).flag("cluster-cidr"), Services: api.flag("service-cluster-ip-range"), EtcdData: e.etcdPodData(),
		Etcd: config.ExternalEtcd{Endpoints: strings.Split(api.flag("etcd-servers"), ","), CAFile: api.flag("etcd-cafile"), CertFile: api.flag("etcd-certfile"), KeyFile: api.flag("etcd-keyfile")},
	}
	names := cluster.Components
	if data.EtcdData != "" {
		names = append([]string{"etcd"}, names...)
	}
	text, err := action.Template{Template: templates.KubeadmStock, Data: data}.Render()
	if err != nil {
		return err
	}
	manifests, err := controlplane.Generate(ctx, h, text, names...)
	for i, manifest := range manifests {
		e.Stock = append(e.Stock, parsePod(names[i], manifest))
	}
	return err
}

// etcdPodData is the host's folder of kubeadm's etcd, or "".
func (e *Host) etcdPodData() string {
	pod := e.Pod("etcd")
	for _, m := range pod.Mounts {
		if m.MountPath == pod.flag("data-dir") {
			return m.HostPath
		}
	}
	return pod.flag("data-dir")
}

func readDefaults(ctx context.Context, h *runtime.Host) (defaults survey.Settings, err error) {
	out, err := h.Run(ctx, remote.Command{Args: []string{"kubeadm", "config", "print", "init-defaults", "--component-configs=KubeletConfiguration,KubeProxyConfiguration"}})
	for document := range strings.SplitSeq(string(out.Stdout), "\n---\n") {
		switch {
		case strings.Contains(document, "kind: KubeletConfiguration"):
			defaults.Kubelet = document
		case strings.Contains(document, "kind: KubeProxyConfiguration"):
			defaults.Proxy = document
		}
	}
	return defaults, err
}
