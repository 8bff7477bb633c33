package origin_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

// stored is as format 1 has it, and must open in every later release.
const stored = `format: 1
builder: KubeKey
settings:
  controlPlaneEndpoint: {internalLoadbalancer: haproxy, domain: api.site.test, port: 6443}
  kubernetes:
    version: v1.33.4
    clusterName: site
    dnsDomain: cluster.local
    proxyMode: ipvs
    maxPods: 77
    podPidsLimit: 10000
    nodeCidrMaskSize: 24
    autoRenewCerts: true
    nodelocaldns: true
    apiserverCertExtraSans: [old.site.test]
    featureGates: {RotateKubeletServerCertificate: true}
    apiserverArgs: [event-ttl=2h, bind-address=0.0.0.0]
    kubeletArgs: [v=2]
    kubeletConfiguration: {syncFrequency: 1m0s, evictionHard: {nodefs.available: null, memory.available: 1Gi}}
  etcd: {type: kubekey, dataDir: /data/etcd, extraArgs: [ETCD_HEARTBEAT_INTERVAL=300, ETCD_ELECTION_TIMEOUT=5000]}
  network: {plugin: none, kubePodsCIDR: 10.244.0.0/16, kubeServiceCIDR: 10.96.0.0/12}
  registry: {privateRegistry: registry.site.test, registryMirrors: ["https://mirror.site.test"]}
apiPort: 6443
repository: registry.site.test/kubesphere
podNetwork: calico
logins: [{registry: registry.site.test, username: ops, password: "${env:NOT_ONE}", trust: {ca: PEM}}]
`

func parsed(t *testing.T) *origin.Origin {
	o, err := origin.Parse(stored)
	expect.NoError(t, err)
	return o
}

// file has one host, and these sections.
func file(t *testing.T, sections string) config.Cluster {
	text := "kind: Cluster\nmetadata: {name: sample}\nspec:\n  hosts: [{name: a, address: 203.0.113.1}]\n  roleGroups: {control-plane: [a], etcd: [a], worker: [a]}\n  "
	c, err := config.Parse("file", []byte(text+strings.ReplaceAll(sections, "\n", "\n  ")), config.Options{MayBeAdopted: true})
	expect.NoError(t, err)
	return *c
}

func TestWhatIsLiveHoldsWhereTheFileIsSilent(t *testing.T) {
	f := parsed(t).Fill(file(t, ""))
	k := f.Kubernetes
	expect.Equal(t, len(f.Differences), 0)
	expect.Equal(t, fmt.Sprint(k.ProxyMode, k.MaxPods, k.AutoRenewCerts, k.APIServerArgs, k.FeatureGates), "ipvs77 true [{event-ttl 2h} {bind-address 0.0.0.0}] map[RotateKubeletServerCertificate:true]")
	expect.Equal(t, fmt.Sprint(f.Network.Plugin, f.Network.PodCIDRs, f.Endpoint.Mode, " ", f.Endpoint.Domain), "none[10.244.0.0/16]haproxy api.site.test")
	expect.Equal(t, fmt.Sprint(f.Etcd.DataDir, f.Etcd.ExtraArgs), "/data/etcd[{ETCD_HEARTBEAT_INTERVAL 300}]")
	expect.Equal(t, origin.Flow(k.KubeletConfiguration.Node()), "{evictionHard: {memory.available: 1Gi, nodefs.available: }, syncFrequency: 1m0s}")

	expect.NoError(t, f.Unpack(t.TempDir()))
	login := f.Registry.Auths["registry.site.test"]
	ca, err := os.ReadFile(login.CAFile)
	expect.NoError(t, err)
	expect.Equal(t, login.Password.Reveal()+" "+string(ca), "${env:NOT_ONE} PEM")
}

func TestContradictions(t *testing.T) {
	for sections, want := range map[string]string{
		"kubernetes: {maxPods: 77, apiserverArgs: [event-ttl=120m], kubeletConfiguration: {syncFrequency: 1m}}": "",
		"network: {plugin: calico}\netcd: {heartbeatInterval: 300}":                                             "",
		"network: {plugin: none}\ncontrolPlaneEndpoint: {internalLoadbalancer: haproxy, address: ''}":           "",
		"kubernetes: {maxPods: 110}":                                   "kubernetes.maxPods: the cluster has 77, and the file says 110",
		"kubernetes: {apiserverArgs: [v=4]}":                           "v in kubernetes.apiserverArgs: the cluster has none, and the file says 4",
		"kubernetes: {featureGates: {A: true}}":                        "A in kubernetes.featureGates: the cluster has none, and the file says true",
		"kubernetes: {apiserverCertExtraSans: [new.site.test]}":        "kubernetes.apiserverCertExtraSans: the cluster has none, and the file says new.site.test",
		"kubernetes: {kubeletConfiguration: {evictionHard: {a: '1'}}}": "kubernetes.kubeletConfiguration.evictionHard.a: the cluster has none, and the file says 1",
		"network: {plugin: flannel}":                                   "network.plugin: the cluster has calico, and the file says flannel",
		"kubernetes: {kubeletArgs: [v=3]}":                             "waits: v in kubernetes.kubeletArgs: the cluster has 2, and the file says 3",
		"etcd: {heartbeatInterval: 250}":                               "waits: etcd.heartbeatInterval: the cluster has 300, and the file says 250",
		"controlPlaneEndpoint: {address: 203.0.113.9}":                 "waits: controlPlaneEndpoint: the cluster has haproxy on each worker, and the file says the address 203.0.113.9",
	} {
		var got string
		for _, d := range parsed(t).Fill(file(t, sections)).Differences {
			if d.Waits {
				got += "waits: "
			}
			got += d.String()
		}
		expect.Equal(t, got, want)
	}
}

func TestWhatTheFileHadIsTheFilesToDrop(t *testing.T) {
	o := parsed(t)
	o.Stated = o.StatedBy(file(t, "kubernetes: {apiserverArgs: [event-ttl=2h], kubeletConfiguration: {evictionHard: {memory.available: 1Gi}}}\n"+
		"registry: {privateRegistry: registry.site.test, auths: {registry.site.test: {username: ops, password: x}}}"))
	text, err := o.Text()
	expect.NoError(t, err)
	o, err = origin.Parse(text)
	expect.NoError(t, err)

	f := o.Fill(file(t, ""))
	expect.Equal(t, fmt.Sprint(f.Kubernetes.APIServerArgs), "[{bind-address 0.0.0.0}]")
	expect.Equal(t, origin.Flow(f.Kubernetes.KubeletConfiguration.Node()), "{evictionHard: {nodefs.available: }, syncFrequency: 1m0s}")
	expect.Equal(t, f.Registry.PrivateRegistry+fmt.Sprint(len(f.Registry.Auths)), "0")
}

func TestInAClusterOfKKsSilenceIsTheDefault(t *testing.T) {
	expect.Contains(t, fmt.Sprint(parsed(t).Compare(file(t, ""))), "kubernetes.maxPods: the cluster has 77, and the file says 110")
}

func TestOtherFormats(t *testing.T) {
	_, err := origin.Parse("format: 2\nsettings: 1")
	expect.Error(t, err, "has format 2", "newer kk")
	_, err = origin.Parse("logins: {password: hunter2")
	expect.Error(t, err, "is damaged", "kk adopt")
	expect.Lacks(t, err.Error(), "hunter2")
}
