//go:build e2eextra && e2efull

package e2e

import (
	_ "embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/mirror"
)

//go:embed testdata/kubekey-host.sh
var kubeKeyHost string

const siteRegistry, sitePassword = "10.77.0.1:5000", "s3cret-of-the-site"

const siteImage = siteRegistry + "/site/web:1"

// kubeKeyFile is as KubeKey's users write theirs.
const kubeKeyFile = `apiVersion: kubekey.kubesphere.io/v1alpha2
kind: Cluster
metadata:
  name: lab
spec:
  hosts:
HOSTS
  roleGroups:
    etcd: [MASTERS]
    control-plane: [MASTERS]
    worker: [WORKERS]
  controlPlaneEndpoint:
    BALANCER
    domain: lb.kubesphere.local
    address: ""
    port: 6443
  kubernetes:
    version: VERSION
    clusterName: cluster.local
    autoRenewCerts: true
    containerManager: RUNTIME
    proxyMode: iptables
    apiserverArgs: [event-ttl=2h]
    kubeProxyConfiguration:
      conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
  etcd:
    type: kubekey
  network:
    plugin: none
    kubePodsCIDR: 10.233.64.0/18
    kubeServiceCIDR: 10.233.0.0/18
    multusCNI:
      enabled: false
  registry:
    privateRegistry: "` + siteRegistry + `"
    namespaceOverride: ""
    DOCKER
    registryMirrors: ["https://mirror.site.test"]
    insecureRegistries: ["` + siteRegistry + `"]
    auths:
      "` + siteRegistry + `": {username: ops, password: ` + sitePassword + `, plainHTTP: true}
  addons: []
`

// kubeKeySite is a cluster that KubeKey has built.
type kubeKeySite struct {
	*harness.Lab
	version, runtime string
	masters, workers []string
}

func (s kubeKeySite) nodes() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.masters, s.workers))))
}

func (s kubeKeySite) file(t *testing.T) string {
	var hosts []string
	for _, node := range s.nodes() {
		hosts = append(hosts, fmt.Sprintf("  - {name: %s, address: %s, internalAddress: %[2]s, user: root, privateKeyPath: %q}", node, harness.Address(node), labKey(t, s.Lab)))
	}
	balancer := "# internalLoadbalancer: haproxy"
	if len(s.masters) > 1 {
		balancer = balancer[2:]
	}
	var docker string
	if s.runtime == "docker" {
		// The lab's root is an overlay, on which no other can lie.
		docker = "dockerDataDir: /var/lib/containerd/docker"
	}
	return s.File(t, "kubekey.yaml", strings.NewReplacer("HOSTS", strings.Join(hosts, "\n"), "MASTERS", strings.Join(s.masters, ", "),
		"WORKERS", strings.Join(s.workers, ", "), "BALANCER", balancer, "VERSION", s.version, "RUNTIME", s.runtime, "DOCKER", docker).Replace(kubeKeyFile))
}

// fillRegistry offers the lab's images under the names that KubeKey asks for.
func (s kubeKeySite) fillRegistry(t *testing.T) {
	registry := mirror.StartRegistry(t, mirror.RegistryOptions{PlainHTTP: true, Password: sitePassword})
	harness.Forward(t, siteRegistry, func() (net.Conn, error) { return net.Dial("tcp", registry.Host) })
	s.KK(t, "artifact", "images", "push", "-f", s.file(t), "-a", harness.Artifact(t, s.version))
	bundle, err := artifact.Open(harness.Artifact(t, s.version))
	expect.NoError(t, err)
	defer bundle.Close()
	v, err := bundle.Versions(s.version)
	expect.NoError(t, err)
	names := [][2]string{
		{"pause:" + v.Pause, "kubesphere/pause:3.9"}, {"coredns/coredns:" + v.CoreDNS, "coredns/coredns:1.9.3"},
		{"dns/k8s-dns-node-cache:lab", "kubesphere/k8s-dns-node-cache:1.22.20"}, {"library/haproxy:lab", "library/haproxy:2.9.6-alpine"},
		{"library/busybox:lab", "site/web:1"},
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"} {
		names = append(names, [2]string{name + ":" + s.version, "kubesphere/" + name + ":" + s.version})
	}
	for _, pair := range names {
		registry.Push(t, pair[1], inGzip(t, registry.Get(t, pair[0])))
	}
}

// inGzip packs an image as upstream does. Debian's Docker cannot read the lab's zstd.
func inGzip(t *testing.T, found *remote.Descriptor) v1.Image {
	image, err := found.Image()
	expect.NoError(t, err)
	settings, err := image.ConfigFile()
	expect.NoError(t, err)
	layers, err := image.Layers()
	expect.NoError(t, err)
	layer, err := tarball.LayerFromOpener(layers[0].Uncompressed, tarball.WithCompressedCaching)
	expect.NoError(t, err)
	settings.RootFS.DiffIDs = nil
	bare, err := mutate.ConfigFile(empty.Image, settings)
	expect.NoError(t, err)
	packed, err := mutate.AppendLayers(bare, layer)
	expect.NoError(t, err)
	return packed
}

// builtByKubeKey runs the program kubekey/kk of KK_LAB_EXTRA, beside which its downloads lie.
func builtByKubeKey(t *testing.T, spare int, version, runtime string, masters, workers []string) kubeKeySite {
	source := filepath.Join(os.Getenv("KK_LAB_EXTRA"), "kubekey")
	if _, err := os.Stat(filepath.Join(source, "kk")); err != nil {
		t.Fatalf("%v; see docs/lab.md", err)
	}
	t.Setenv("KK_LAB_EXTRA", "")
	s := kubeKeySite{version: version, runtime: runtime, masters: masters, workers: workers}
	s.Lab = harness.Up(t, len(s.nodes())+spare)
	s.fillRegistry(t)
	for _, node := range s.nodes() {
		s.Do(t, "install", node, "conntrack", "socat", "iptables")
		s.SSH(t, node, podNetwork+kubeKeyHost)
	}
	own := filepath.Join(t.TempDir(), "kubekey")
	expect.NoError(t, exec.Command("cp", "-r", "--reflink=auto", source, own).Run())
	_, err := s.TryExec(filepath.Join(own, "kk"), "create", "cluster", "-y", "-f", s.file(t))
	expect.NoError(t, err)
	harness.Eventually(t, "the nodes", func() error { return s.Ready(s.nodes()...) })
	// The nodes pull it with the login that KubeKey has given them.
	s.Apply(t, strings.ReplaceAll(fmt.Sprintf(harness.TwoReplicas, 1), harness.Busybox, siteImage))
	s.Kubectl(t, "expose", "deployment", "web", "--port=80", "--target-port=8080", "--external-ip="+harness.Address("node1"))
	s.Kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
	return s
}

// upgrade goes through the versions in one command, while a client writes and fetches.
func (s *kubeKeySite) upgrade(t *testing.T, versions ...string) {
	s.version = versions[len(versions)-1]
	args := []string{"upgrade", "-f", s.file(t)}
	for _, version := range versions {
		args = append(args, "-a", harness.Artifact(t, version))
	}
	writes := startWriting(t, s.Lab, s.masters...)
	fetches := harness.Watch(t, func() error { return harness.Request(nil, "GET", "http://"+harness.Address("node1"), "") })
	run := s.TryKK(t, args...)
	written, fetched := writes(), fetches()
	run.Expect(t, 0)
	t.Logf("to %s in %.0f s; writes: %s; fetches: %s", s.version, run.Summary().Seconds, written, fetched)
	expect.Lacks(t, run.Stdout, sitePassword)
	s.KK(t, args...).Unchanged(t)

	r := health(t, s.Lab, s.file(t))
	expect.Equal(t, r.Healthy, true)
	for _, n := range r.Nodes {
		expect.Equal(t, n.Kubelet, s.version)
		expect.Contains(t, n.Runtime, "containerd://2.")
		s.SSH(t, n.Name, "{ test -e /usr/bin/dockerd || test ! -e /usr/bin/containerd; } && ! grep -q kubekey /etc/hosts && grep -q mirror.site.test /etc/containerd/certs.d/docker.io/hosts.toml")
	}
	for _, master := range s.masters {
		expect.Lacks(t, s.SSH(t, master, "cat /etc/etcd.env"), "V2", "PROXY")
		expect.Contains(t, apiServerCommand(t, s.Lab, master), "--event-ttl=2h", "RotateKubeletServerCertificate=true")
		s.SSH(t, master, "grep -q /etc/localtime /etc/kubernetes/manifests/kube-controller-manager.yaml && systemctl start backup-etcd k8s-certs-renew")
	}
}

func (s kubeKeySite) isAdopted(t *testing.T) {
	stage(t, "looking needs no ownership", func(t *testing.T) { looksWithoutOwning(t, s.Lab, s.file(t), len(s.masters), s.nodes()...) })
	stage(t, "the described file fits", func(t *testing.T) {
		described, text := describedFile(t, s.Lab)
		expect.Contains(t, text, "privateRegistry: "+siteRegistry, "type: kubekey", "mirror.site.test")
		expect.Lacks(t, text, sitePassword)
		s.KK(t, "adopt", "-f", described, "--dry-run")
	})
	stage(t, "KubeKey's own file adopts it", func(t *testing.T) {
		expect.Contains(t, health(t, s.Lab, s.file(t)).Etcd[0].Version, "3.5.")
		adoptsQuietly(t, s.Lab, s.file(t), s.nodes()...)
	})
}

// TestKubeKeyOneMaster takes KubeKey's last release to kk's.
func TestKubeKeyOneMaster(t *testing.T) {
	s := builtByKubeKey(t, 0, older, "containerd", []string{"node1"}, []string{"node1", "node2"})
	s.isAdopted(t)
	stage(t, "certificates are renewed", func(t *testing.T) { s.KK(t, "certs", "renew", "-f", s.file(t)) })
	stage(t, "etcd cannot go to 3.6 in one step", func(t *testing.T) {
		s.TryKK(t, "upgrade", "-f", s.file(t), "--with-kubernetes", newer, "-a", harness.Artifact(t, newer)).Expect(t, 2, "etcd must be at v3.5.32")
	})
	stage(t, "it is upgraded", func(t *testing.T) { s.upgrade(t, older, newer, "v1.35.12", "v1.36.8", "v1.37.3") })
	stage(t, "nothing of KubeKey's outlives the cluster", func(t *testing.T) { s.isDeleted(t) })
}

func (s kubeKeySite) isDeleted(t *testing.T) {
	s.KK(t, "delete", "cluster", "-f", s.file(t), "--all")
	for _, node := range s.nodes() {
		expect.Equal(t, s.SSH(t, node, `grep kubekey /etc/hosts; find /usr/local/bin /usr/local/sbin /opt/cni /etc/kubernetes /etc/kubekey /etc/ssl/etcd /var/lib/etcd /var/lib/kubekeel \
			/usr/bin/kubelet /usr/bin/containerd* /usr/bin/c?r /usr/bin/crictl /etc/etcd.env /etc/systemd/system/*etcd* /etc/systemd/system/k* /root/.kube/config ! -type d 2>/dev/null; true`), "")
	}
}

func TestKubeKeyThreeMasters(t *testing.T) {
	s := builtByKubeKey(t, 0, "v1.32.3", "containerd", []string{"node1", "node2", "node3"}, []string{"node3", "node4"})
	s.isAdopted(t)
	stage(t, "it is upgraded", func(t *testing.T) { s.upgrade(t, older, newer) })
}

// TestKubeKeyLife does all the rest before any upgrade.
func TestKubeKeyLife(t *testing.T) {
	s := builtByKubeKey(t, 1, older, "containerd", []string{"node1", "node2"}, []string{"node3"})
	s.KK(t, "adopt", "-f", s.file(t))
	bundle, saved := harness.Artifact(t, older), filepath.Join(t.TempDir(), "backup")
	edited := func(old, new string) string {
		text, err := os.ReadFile(s.file(t))
		expect.NoError(t, err)
		return s.File(t, "edited.yaml", strings.Replace(string(text), old, new, 1))
	}
	stage(t, "settings change, or wait by name", func(t *testing.T) {
		s.TryKK(t, "create", "cluster", "-f", edited("apiserverArgs:", "kubeletArgs: [--v=3]\n    apiserverArgs:")).Expect(t, 2, "v in kubernetes.kubeletArgs", "kk upgrade")
		s.KK(t, "create", "cluster", "-f", edited("apiserverArgs: [event-ttl=2h]", "maxPods: 90"))
		expect.Lacks(t, apiServerCommand(t, s.Lab, "node2"), "event-ttl")
		expect.Equal(t, s.Kubectl(t, "get", "node", "node3", "-o", "jsonpath={.status.capacity.pods}"), "90")
	})
	stage(t, "a control plane comes, and one of KubeKey's goes", func(t *testing.T) {
		givePodNetwork(t, s.Lab, "node4")
		s.masters = append(s.masters, "node4")
		s.KK(t, "add", "nodes", "-f", s.file(t), "-a", bundle, "--ignore-preflight=routes")
		isHealthy(t, s.Lab, s.file(t), 3)
		s.KK(t, "delete", "node", "node2", "-f", s.file(t))
		s.masters = []string{"node1", "node4"}
		isHealthy(t, s.Lab, s.file(t), 2)
	})
	stage(t, "a backup is restored", func(t *testing.T) {
		s.KK(t, "etcd", "backup", "-f", s.file(t), "-o", saved)
		s.Kubectl(t, "create", "configmap", "later")
		s.KK(t, "etcd", "restore", "-f", s.file(t), saved, "-a", bundle, "--ignore-preflight=routes")
		expect.Lacks(t, s.Kubectl(t, "get", "configmaps", "-o", "name"), "later")
		isHealthy(t, s.Lab, s.file(t), 2)
	})
	stage(t, "nothing of KubeKey's outlives the cluster", func(t *testing.T) {
		// This one is the pod network's own.
		s.SSH(t, "node4", "rm /opt/cni/bin/bridge")
		s.isDeleted(t)
	})
}

func TestKubeKeyDocker(t *testing.T) {
	s := builtByKubeKey(t, 0, older, "docker", []string{"node1"}, []string{"node1", "node2"})
	// One image is in Docker alone, as on a site whose registry is gone, and one container is none of Kubernetes'.
	const local = "site.test/app:1"
	for _, node := range s.nodes() {
		s.SSH(t, node, "docker pull -q "+siteImage+" && docker tag "+siteImage+" "+local)
	}
	s.Kubectl(t, "set", "image", "deployment/web", "web="+local)
	s.Kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
	harness.Eventually(t, "the old pods to go", func() error {
		_, err := s.TrySSH("node1", "test $(kubectl get pods -o name | wc -l) = 2")
		return err
	})
	s.SSH(t, "node2", "docker run -d --name bystander --network none "+local+" sleep 1d")
	bystander := func() string {
		return s.SSH(t, "node2", "docker inspect -f '{{.State.Running}} {{.State.Pid}}' bystander")
	}
	before := bystander()

	s.isAdopted(t)
	stage(t, "its pods move to containerd", func(t *testing.T) {
		s.upgrade(t, older, newer)
		s.Kubectl(t, "rollout", "status", "deployment/web", "--timeout=1m")
		expect.Equal(t, s.SSH(t, "node2", "docker ps -a --format '{{.Names}}'"), "bystander")
		expect.Equal(t, bystander(), before)
	})
	stage(t, "Docker outlives the cluster", func(t *testing.T) {
		s.KK(t, "delete", "cluster", "-f", s.file(t), "--all")
		expect.Equal(t, bystander(), before)
	})
}
