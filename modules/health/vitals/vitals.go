// Package vitals judges a member of the cluster by its host alone: its settings, disks,
// units and static pods. kk status, the roll and the end of a run all ask it.
package vitals

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Reading is what a host said.
type Reading struct {
	process.Table
	Findings Findings
}

var readScript = sh.Read(scripts, "read")

// Read looks at a host. It needs neither the API nor anything that runs there.
func Read(ctx context.Context, spec cluster.Spec, h *runtime.Host) (Reading, error) {
	var table process.Table
	var g errgroup.Group
	g.Go(func() (err error) {
		table, err = process.Read(ctx, h)
		return err
	})
	out, err := h.Run(ctx, command(ctx, spec, h.Host))
	if err := cmp.Or(g.Wait(), err); err != nil {
		return Reading{}, err
	}
	explain := func(p process.Process) *process.Crash { return process.Explain(ctx, spec, h, p, table.Of(p)) }
	return Reading{table, judge(spec, h.Host, table, string(out.Stdout), explain)}, nil
}

func command(ctx context.Context, spec cluster.Spec, h config.Host) remote.Command {
	var sysctls, folders []string
	var domain, port string
	if h.Has(config.RoleKubernetes) {
		sysctls, domain, folders = hostos.Sysctls(spec), spec.Endpoint.Domain, []string{spec.Registry.ContainerdDataDir, spec.KubeletDir()}
		port = proxyPort(spec)
	}
	if !spec.NamesEndpoint() {
		domain = ""
	}
	if spec.RunsEtcd(h) {
		folders = append(folders, spec.Etcd.DataDir)
	}
	return remote.Command{Script: readScript, Args: append(folders, "/var"), Env: []string{
		"SYSCTLS=" + strings.Join(sysctls, " "), "MANIFESTS=" + strings.Join(spec.StaticPods(h), " "),
		"DOMAIN=" + domain, "PROXY_PORT=" + port, "PATIENCE=" + deadline.Seconds(ctx, 2*time.Second),
	}}
}

// proxyPort is where kube-proxy says whether its rules are up to date, or is empty if the file has moved that.
func proxyPort(spec cluster.Spec) string {
	var stated struct {
		Address string `yaml:"healthzBindAddress"`
	}
	if spec.Kubernetes.DisableKubeProxy || spec.Kubernetes.KubeProxyConfiguration.Decode(&stated) != nil || stated.Address != "" {
		return ""
	}
	return "10256"
}

// Expected lists what is to run on a member, each after all that it needs.
func Expected(spec cluster.Spec, h config.Host) (all []process.Process) {
	isNode := h.Has(config.RoleKubernetes)
	if isNode {
		all = append(all, process.Containerd, process.Kubelet)
	}
	if spec.RunsEtcd(h) && spec.EtcdKind().AsService() {
		all = append(all, process.EtcdService)
	}
	all = append(all, process.Containers(spec.StaticPods(h)...)...)
	if isNode && !spec.Kubernetes.DisableKubeProxy {
		all = append(all, process.Process{Name: "kube-proxy"})
	}
	if isNode && spec.PodNetwork().Routed {
		all = append(all, process.Bridge)
	}
	return all
}

// LayerOf returns where a process lies.
func LayerOf(p process.Process) Layer {
	switch p.Name {
	case process.Containerd.Name:
		return Runtime
	case process.Kubelet.Name:
		return Units
	case "etcd":
		return Etcd
	case "kube-apiserver":
		return APIServer
	case "kube-proxy", process.Bridge.Name:
		return Proxy
	}
	return ControlPlane
}

func judge(spec cluster.Spec, h config.Host, table process.Table, said string, explain func(process.Process) *process.Crash) Findings {
	var fs Findings
	var absent []string
	for line := range strings.Lines(said) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		setting := Finding{Layer: Settings, Host: h.Name, Subject: key + value, Remedy: Mend}
		if spec.System.SkipConfigureOS {
			setting.Remedy = "mend that yourself, since the file has skipConfigureOS"
		}
		switch key {
		case "off":
			fs.Add(setting, "the sysctl %s is off on %s, which cuts its pods off", value, h.Name)
		case "unresolved":
			setting.Lasting = spec.FinalEndpoint(h).IsValid()
			fs.Add(setting, "the API's name %s does not resolve on %s", spec.Endpoint.Domain, h.Name)
		case "swap":
			if h.Has(config.RoleKubernetes) && hostos.RefusesSwap(spec) {
				fs.Add(setting, "swap is on on %s, so its kubelet cannot start again", h.Name)
			}
		case "resolvers":
			setting.Remedy = Mend + ", or give the host that file"
			fs.Add(setting, "the kubelet on %s takes its name servers from %s, which is missing, so no pod can start", h.Name, value)
		case "absent":
			absent = append(absent, value)
			fs.Add(Finding{Layer: Manifests, Host: h.Name, Subject: value, Remedy: Mend, Lasting: true}, "/etc/kubernetes/manifests/%s.yaml is missing on %s", value, h.Name)
		case "stopped":
			fs.Add(Finding{Layer: Runtime, Host: h.Name, Subject: value, Remedy: "run systemctl start " + value + " there", Lasting: true}, "%s.service is not running on %s", value, h.Name)
		case "disk":
			fs.judgeDisk(h, strings.Fields(value))
		case "proxy":
			if value != "200" && table.Runs(process.Process{Name: "kube-proxy"}) {
				fs.Add(Finding{Layer: Proxy, Host: h.Name, Subject: "sync", Remedy: "see its log, with kubectl logs"},
					"kube-proxy on %s does not keep its rules up to date: its health check answers %s", h.Name, value)
			}
		}
	}
	for _, p := range Expected(spec, h) {
		if p.IsUnit || !slices.Contains(absent, p.Name) {
			fs.judgeProcess(h, p, table, explain)
		}
	}
	return fs
}

const (
	// A disk is full below leastRoom KiB, and nearly so where the kubelet begins to evict pods.
	leastRoom    = 64 << 10
	evictPercent = 15
)

// judgeDisk takes a line of df.
func (fs *Findings) judgeDisk(h config.Host, columns []string) {
	if len(columns) < 6 {
		return
	}
	size, _ := strconv.ParseInt(columns[1], 10, 64)
	free, _ := strconv.ParseInt(columns[3], 10, 64)
	f := Finding{Layer: Settings, Host: h.Name, Subject: strings.Join(columns[5:], " "), Remedy: "make room there", Warning: free >= leastRoom}
	known := slices.ContainsFunc(*fs, func(other Finding) bool { return other.Subject == f.Subject })
	if !known && (free < leastRoom || free*100 < size*evictPercent) {
		fs.Add(f, "the disk %s on %s has only %d MiB free of %d", f.Subject, h.Name, free>>10, size>>10)
	}
}

// A unit that has been restarted counts as running once it has for steady, and gets a warning for a while.
const steady, remembered = 10 * time.Second, 10 * time.Minute

func (fs *Findings) judgeProcess(h config.Host, p process.Process, table process.Table, explain func(process.Process) *process.Crash) {
	s, f := table.Of(p), Finding{Layer: LayerOf(p), Host: h.Name, Subject: p.Name, Remedy: Mend}
	flaps := p.IsUnit && s.Restarts > 1 && table.Age(p) < steady
	switch {
	case s.Exited, s.Running && flaps:
		crash := explain(p)
		f.Remedy = strings.ToLower(crash.Origin[:1]) + strings.TrimSuffix(crash.Origin[1:], ".") + "; " + Mend + " to put kk's back"
		fs.Add(f, "%s on %s has exited: %s", p.Name, h.Name, crash.Words)
	case !s.Running && p.IsUnit:
		f.Lasting = true
		fs.Add(f, "%s.service is not running on %s", p.Name, h.Name)
	case !s.Running:
		fs.Add(f, "%s is not running on %s", p.Name, h.Name)
	case p.IsUnit && s.Restarts > 0 && table.Age(p) < remembered:
		f.Warning, f.Remedy = true, "see journalctl -u "+p.Name+" there"
		fs.Add(f, "%s on %s has exited and been restarted, %d times so far", p.Name, h.Name, s.Restarts)
	}
}
