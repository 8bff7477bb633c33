package adoption

import (
	"cmp"
	"net/netip"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func pod(name, image, flags string, mounts ...string) Pod {
	p := Pod{Name: name, Image: image, Flags: parseWords(strings.Fields(flags))}
	for _, path := range mounts {
		p.Mounts = append(p.Mounts, origin.Mount{Component: name, HostPath: path, MountPath: path})
	}
	return p
}

const (
	stockAPI         = "--secure-port=6443 --service-cluster-ip-range=10.96.0.0/12 --etcd-servers=https://203.0.113.1:2379"
	stockManager     = "--cluster-name=site --cluster-cidr=10.244.0.0/16"
	gates            = " --feature-gates=A=true"
	kubeletConfig    = "clusterDomain: cluster.local\nclusterDNS: [10.96.0.10]\nmaxPods: 77\nfeatureGates: {A: true}\nfailSwapOn: false\nsyncFrequency: 0s\n"
	inlineRegistries = `version = 2
root = "/data/containerd"
[grpc]
  max_recv_message_size = 16777216
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
[plugins."io.containerd.grpc.v1.cri".registry]
  mirrors."docker.io".endpoint = ["https://mirror.site.test", "https://registry-1.docker.io"]
  mirrors."plain.site.test".endpoint = ["http://plain.site.test"]
  configs."registry.site.test".auth = {username = "ops", password = "[a b]"}
  configs."registry.site.test".tls = {ca_file = "/ca.crt", insecure_skip_verify = false}
`
)

func controlPlane(name, address, apiFlags string) *Host {
	return &Host{
		Host:  config.Host{Name: name, InternalAddress: netip.MustParseAddr(address), Roles: []string{config.RoleControlPlane}},
		Found: survey.Host{KubeKey: true, Server: "lb.site.test:6443"}, Facts: Facts{Hostname: name, Kubelet: "v1.33.4", Containerd: "v1.7.13"},
		Pods: []Pod{
			pod(apiServer, "registry.site.test/team/kube-apiserver:v1.33.4", stockAPI+gates+" "+apiFlags),
			pod(controllerManager, "", stockManager+gates+" --node-cidr-mask-size=25", "/etc/localtime"), pod(scheduler, "", "--feature-gates=A=true,B=false"),
		},
		Stock:         []Pod{pod(apiServer, "", stockAPI), pod(controllerManager, "", stockManager), pod(scheduler, "", "--leader-elect=true")},
		KubeletConfig: kubeletConfig, RuntimeConfig: inlineRegistries, RuntimeDefaults: "[grpc]\nmax_recv_message_size = 16777216", Named: map[string]string{"/ca.crt": "PEM"},
		EtcHosts: "# kubekey hosts BEGIN\n203.0.113.1  a.site a\n203.0.113.7  registry.site.test\n203.0.113.1  lb.site.test\n# kubekey hosts END\n",
		EtcdEnv:  "ETCD_DATA_DIR=/data/etcd\nETCD_ENABLE_V2=true\nETCD_AUTO_COMPACTION_RETENTION=8\nETCD_ADVERTISE_CLIENT_URLS=https://203.0.113.1:2479\nETCD_TRUSTED_CA_FILE=" + etcdkind.CAPath,
	}
}

func TestDescribe(t *testing.T) {
	e := Evidence{
		Hosts: []*Host{
			controlPlane("a", "203.0.113.1", "--event-ttl=2h --bind-address=203.0.113.1"),
			controlPlane("b", "203.0.113.2", "--event-ttl=3h --encryption-provider-config /etc/kubernetes/pki/keys.yaml"),
		},
		Defaults: survey.Settings{Kubelet: "syncFrequency: 0s\nclusterDNS: [10.96.0.10]\n"},
	}
	d, err := Describe(e, config.Cluster{})
	expect.NoError(t, err)
	text, err := d.File("sample", Inventory{
		Hosts:      []Entry{{Name: "a", Address: "203.0.113.1"}, {Name: "b", Address: "203.0.113.2"}},
		RoleGroups: RoleGroups{ControlPlanes: []string{"a", "b"}, Etcd: []string{"a", "b"}},
	})
	expect.NoError(t, err)
	golden.Check(t, "described.golden", append(text, "\n"+d.Report()+"\n"...))
	expect.Equal(t, d.Logins[0], origin.Login{Registry: "registry.site.test", Username: "ops", Password: "[a b]", Trust: origin.Trust{CA: "PEM"}})

	written, err := config.Parse("described", text, config.Options{MayBeAdopted: true})
	expect.NoError(t, err)
	expect.NoError(t, d.RefuseContradictions(d.Fill(*written).Differences))
}

func TestAContainerdWithMoreThanKKsStays(t *testing.T) {
	for more, why := range map[string]string{
		"": "",
		"[plugins.cri.containerd.runtimes.nvidia]\nruntime_type = 'io.containerd.runc.v2'": "its config has nvidia.runtime_type",
		"[plugins.cri.containerd]\nsnapshotter = 'zfs'":                                    "its config has containerd.snapshotter",
		"mirrors.'quay.io'.endpoint = ['https://a.test', 'https://b.test']":                "its config has quay.io.endpoint",
		"[": "its config has what cannot be read",
	} {
		h := controlPlane("a", "203.0.113.1", "")
		h.RuntimeConfig += more
		expect.Equal(t, h.KeepsRuntime(), why)
		expect.Equal(t, h.Record(survey.Record{Adopted: true}).InheritedRuntime, why == "")
	}
}

func TestWhatCannotBeTaken(t *testing.T) {
	for want, change := range map[string]func(*Host){
		"":                                   func(*Host) {},
		"b runs Kubernetes v1.30.9":          func(h *Host) { h.Kubelet = "v1.30.9" },
		"the API server on b is v1.34.0":     func(h *Host) { h.Pods[0].Image = "a/kube-apiserver:v1.34.0" },
		"through unix:///run/crio/crio.sock": func(h *Host) { h.KubeletConfig += "containerRuntimeEndpoint: unix:///var/run/crio/crio.sock" },
		"Docker on top of containerd.service": func(h *Host) {
			h.Found.Docker, h.Containerd, h.KubeletConfig = true, "", "containerRuntimeEndpoint: unix:///run/cri-dockerd.sock"
		},
	} {
		e := Evidence{Hosts: []*Host{controlPlane("a", "203.0.113.1", ""), controlPlane("b", "203.0.113.2", "")}}
		change(e.Hosts[1])
		expect.Refusal(t, e.RefuseUnfit(), want)
	}
}

func TestTheFileMustBeOneWholeCluster(t *testing.T) {
	with := func(change func(*survey.Host)) survey.Host { return scene.With(scene.Member, change) }
	for _, c := range []struct {
		third  survey.Host
		change func(*survey.Live)
		want   string
	}{
		{scene.Member, func(*survey.Live) {}, ""},
		{scene.Clean, func(*survey.Live) {}, ""},
		{scene.Silent, func(*survey.Live) {}, "node3 did not answer"},
		{with(func(h *survey.Host) { h.Kubernetes = []string{"/var/lib/rancher/k3s"} }), func(*survey.Live) {}, "node3 runs k3s"},
		{with(func(h *survey.Host) { h.CA = "another" }), func(*survey.Live) {}, "node1 and node3 trust different CAs"},
		{scene.Member, func(l *survey.Live) { l.Nodes = l.Nodes[:2] }, "node3 has /etc/kubernetes/kubelet.conf, and is no node"},
		{scene.Member, func(l *survey.Live) { l.Nodes[2].Metadata.Name = "other" }, "node3 is the node other"},
		{scene.Member, func(l *survey.Live) { l.Nodes[2].Metadata.Labels = l.Nodes[0].Metadata.Labels }, "whether node3 is a control plane"},
		{scene.Member, func(l *survey.Live) { l.Nodes = append(l.Nodes, scene.Node(config.Host{Name: "node9"}, "")) }, "a node node9 that the file lacks"},
	} {
		s := scene.New(t, "", scene.Member, scene.Member, c.third)
		c.change(s.Found.Live)
		expect.Refusal(t, cmp.Or(RefuseKinds(s.Undecided()), RefuseStrangers(s.Undecided())), c.want)
	}
	want := scene.New(t, "", scene.Member).Undecided()
	members := etcd.Members{{ID: 1, Name: "etcd1", PeerURLs: []string{want.EtcdPeerURL(want.Hosts[0])}}}
	expect.NoError(t, refuseOtherMembers(want, members))
	expect.Error(t, refuseOtherMembers(want, append(members, etcd.Member{ID: 2, Name: "etcd2", PeerURLs: []string{"https://203.0.113.99:2380"}})), "a member etcd2")
}
