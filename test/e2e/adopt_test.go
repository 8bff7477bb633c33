//go:build e2e

package e2e

import (
	_ "embed"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

var (
	//go:embed testdata/by-hand-host.sh
	byHandHost string
	//go:embed testdata/by-hand-init.sh
	byHandInit string
	//go:embed testdata/pod-network.sh
	podNetwork string
)

// kit returns a folder with the programs and images of the lab's artifact, for hosts that kk does not set up.
func kit(t *testing.T, version string, endpoint config.EndpointMode) (dir string) {
	dir = t.TempDir()
	bundle, err := artifact.Open(harness.Artifact(t, version))
	expect.NoError(t, err)
	defer bundle.Close()
	versions, err := bundle.Versions(version)
	expect.NoError(t, err)
	save := func(name string, content io.ReadCloser) {
		defer content.Close()
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		f, err := os.Create(filepath.Join(dir, name))
		expect.NoError(t, err)
		_, err = io.Copy(f, content)
		expect.NoError(t, errors.Join(err, f.Close()))
	}
	plain := &config.Cluster{Endpoint: config.Endpoint{Mode: endpoint}, Etcd: config.Etcd{Type: config.EtcdKubeadm}, Network: config.Network{Plugin: config.PluginBridge}}
	var images []artifact.Image
	var names string
	for _, item := range append(artifact.Needs(plain, versions, config.Host{Roles: []string{config.RoleControlPlane}}, "amd64"), bundle.Extras("amd64")...) {
		if item.Kind == artifact.KindImage {
			image, err := bundle.Image(item)
			expect.NoError(t, err)
			images, names = append(images, image), names+item.Name+"\n"
			continue
		}
		file, err := bundle.File(item)
		expect.NoError(t, err)
		content, err := file.Open()
		expect.NoError(t, err)
		save(item.Name, content)
	}
	archive, _ := artifact.Archive(images...)
	save("images.tar", archive)
	save("images.txt", io.NopCloser(strings.NewReader(names)))
	return dir
}

// buildByHand makes a cluster of node1 and node2 with kubeadm's commands alone.
func buildByHand(t *testing.T, l *harness.Lab, kit string) {
	for _, node := range []string{"node1", "node2"} {
		pack, unpack := exec.Command("tar", "-C", kit, "-c", "."), harness.Command("ssh", node, "mkdir /root/kit && tar -C /root/kit -x")
		var err error
		unpack.Stdin, err = pack.StdoutPipe()
		expect.NoError(t, errors.Join(err, pack.Start(), unpack.Run(), pack.Wait()))
		l.SSH(t, node, "hostname "+node+"\n"+podNetwork+byHandHost)
	}
	l.SSH(t, "node1", byHandInit)
	l.SSH(t, "node2", l.SSH(t, "node1", "kubeadm token create --print-join-command")+" --skip-phases preflight")
	harness.Eventually(t, "the nodes", func() error { return l.Ready("node1", "node2") })
	l.Kubectl(t, "-n", "kube-system", "rollout", "status", "deployment/coredns", "--timeout=2m")
}

// processes lists what runs on the hosts: each container, and each unit's main process.
func processes(t *testing.T, l *harness.Lab, nodes ...string) (all string) {
	for _, node := range nodes {
		all += l.SSH(t, node, "{ ctr -n k8s.io tasks list -q; ctr -n moby tasks list -q; } | sort; systemctl show -P MainPID containerd kubelet etcd")
	}
	return all
}

// files lists the hosts' files with their times, but for kk's records and what the cluster itself keeps changing.
func files(t *testing.T, l *harness.Lab, nodes ...string) (all string) {
	for _, node := range nodes {
		all += l.SSH(t, node, `find /etc /opt /usr/local /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /var/tmp -type f ! -name kubeadm-applied.yaml -printf '%p %s %T@\n' | sort`)
	}
	return all
}

// restartsNothing checks what a dry run of create cluster would do.
func restartsNothing(t *testing.T, l *harness.Lab, file string) {
	t.Helper()
	if asked := l.Answer(t, "no", "create", "cluster", "-f", file); asked.Exit != 0 {
		asked.Expect(t, 2, "It restarts no service of a host, and drains and wipes none.")
	}
	for _, e := range l.KK(t, "create", "cluster", "-f", file, "--dry-run").Changes() {
		t.Logf("%s: %s/%s would change:\n%s", e.Host, e.Module, e.Task, e.Diff)
		expect.Lacks(t, e.Diff, "restart", "systemctl", "/etc/kubernetes/manifests", "kubeadm")
	}
}

func labKey(t *testing.T, l *harness.Lab) string {
	lab, err := config.Parse("lab", []byte(l.Do(t, "config")), config.Options{})
	expect.NoError(t, err)
	return lab.Hosts[0].PrivateKeyPath
}

// describedFile has kk write the file of the running cluster.
func describedFile(t *testing.T, l *harness.Lab) (path, text string) {
	path = filepath.Join(t.TempDir(), "described.yaml")
	l.KK(t, "create", "config", "--name", "lab", "--from-cluster", "root@"+harness.Address("node1"), "--ssh-key", labKey(t, l), "-f", path)
	content, err := os.ReadFile(path)
	expect.NoError(t, err)
	t.Logf("the described file:\n%s", content)
	return path, string(content)
}

// silentFile has the hosts with these roles, and no setting that it could do without.
func silentFile(t *testing.T, l *harness.Lab, masters, workers, more string) string {
	return l.Config(t, "network: null\nkubernetes: null\n"+roles("kubeadm", masters, masters, workers)+more)
}

// looksWithoutOwning runs the commands that need no adoption.
func looksWithoutOwning(t *testing.T, l *harness.Lab, file string, members int, nodes ...string) {
	before := files(t, l, nodes...)
	isHealthy(t, l, file, members)
	expect.Contains(t, strings.Join(health(t, l, file).Warnings, "\n"), "kk adopt")
	l.TryKK(t, "certs", "check-expiration", "-f", file).Expect(t, 0, "apiserver.crt")
	l.KK(t, "support-bundle", "-f", file)
	l.KK(t, "etcd", "backup", "-f", file, "-o", filepath.Join(t.TempDir(), "backup"))
	expect.Equal(t, action.Diff("files", before, files(t, l, nodes...)), "")
	for _, node := range nodes {
		l.SSH(t, node, "test ! -e /var/lib/kubekeel")
	}
	l.TryKK(t, "add", "nodes", "-f", file).Expect(t, 4, "kk adopt")
}

// adoptsQuietly adopts a cluster, and checks that only kk's records are new.
func adoptsQuietly(t *testing.T, l *harness.Lab, file string, nodes ...string) {
	ran, had := processes(t, l, nodes...), files(t, l, nodes...)
	dry := l.KK(t, "adopt", "-f", file, "--dry-run")
	dry.Expect(t, 0, "kk found:", "Later runs will replace:", "The pod network, that of /etc/cni/net.d/10-site.conflist")
	l.SSH(t, nodes[0], "test ! -e /var/lib/kubekeel")
	l.KK(t, "adopt", "-f", file).Expect(t, 0, "lab-before-adoption-")
	l.KK(t, "adopt", "-f", file).Unchanged(t)
	expect.Equal(t, action.Diff("files", had, files(t, l, nodes...)), "")
	restartsNothing(t, l, file)
	l.KK(t, "create", "cluster", "-f", file)
	l.KK(t, "create", "cluster", "-f", file).Unchanged(t)
	expect.Equal(t, processes(t, l, nodes...), ran)
}

// givePodNetwork does for a new host what a pod network's DaemonSet would.
func givePodNetwork(t *testing.T, l *harness.Lab, node string) {
	pack, unpack := harness.Command("ssh", "node1", "tar -c /opt/cni/bin/bridge"), harness.Command("ssh", node, "tar -C / -x\n"+podNetwork)
	var err error
	unpack.Stdin, err = pack.StdoutPipe()
	expect.NoError(t, errors.Join(err, pack.Start(), unpack.Run(), pack.Wait()))
}

func apiServerCommand(t *testing.T, l *harness.Lab, node string) string {
	return l.SSH(t, node, "cat /etc/kubernetes/manifests/kube-apiserver.yaml")
}

// adoptAndGrow returns the file of the grown cluster.
func adoptAndGrow(t *testing.T, l *harness.Lab) (file string) {
	buildByHand(t, l, kit(t, older, config.EndpointSingle))
	file = silentFile(t, l, "node1", "node2", "")

	stage(t, "looking needs no ownership", func(t *testing.T) {
		looksWithoutOwning(t, l, file, 1, "node1", "node2")
		l.SSH(t, "node2", "systemctl stop kubelet")
		expect.Contains(t, strings.Join(health(t, l, file).Problems, "\n"), "kubelet.service is not running on node2")
		l.SSH(t, "node2", "systemctl start kubelet")
	})
	stage(t, "the described file has what runs, and fits", func(t *testing.T) {
		described, text := describedFile(t, l)
		expect.Contains(t, text, "event-ttl=2h", "max-requests-inflight=333", "maxPods: 77", "kubeServiceCIDR: 10.96.0.0/16", "worker: [node2]", "type: kubeadm")
		l.KK(t, "adopt", "-f", described, "--dry-run")
	})
	stage(t, "a file that contradicts the cluster, or lacks a node, is refused", func(t *testing.T) {
		wrong := l.Config(t, "kubernetes: {maxPods: 110, apiserverArgs: [event-ttl=1h]}\n"+roles("kubeadm", "node1", "node1", "node2"))
		l.TryKK(t, "adopt", "-f", wrong).Expect(t, 2, "kubernetes.maxPods: the cluster has 77, and the file says 110", "event-ttl in kubernetes.apiserverArgs", "network.plugin")
		l.TryKK(t, "adopt", "-f", silentFile(t, l, "node1", "node1", "")).Expect(t, 2, "a node node2 that the file lacks")
	})
	stage(t, "adoption restarts nothing", func(t *testing.T) {
		l.KK(t, "adopt", "-f", file, "--dry-run").Expect(t, 0, "apt-mark hold")
		adoptsQuietly(t, l, file, "node1", "node2")
	})
	stage(t, "it grows by a control plane, with the settings that were live", func(t *testing.T) {
		givePodNetwork(t, l, "node3")
		file = silentFile(t, l, "node1, node3", "node2, node3", "")
		l.KK(t, "add", "nodes", "-f", file, "-a", harness.Artifact(t, older), "--ignore-preflight=routes")
		for _, node := range []string{"node1", "node3"} {
			expect.Contains(t, apiServerCommand(t, l, node), "--event-ttl=2h", "--max-requests-inflight=333")
		}
		expect.Equal(t, l.Kubectl(t, "get", "node", "node3", "-o", "jsonpath={.status.capacity.pods}"), "77")
		isHealthy(t, l, file, 2)
		serves(t, l, "node1", "node2", "node3")
		restartsNothing(t, l, file)
	})
	stage(t, "a host that has lost its record gets it back", func(t *testing.T) { losesRecords(t, l, file, "node3") })
	return file
}

func TestAdoptKubeadm(t *testing.T) { adoptAndGrow(t, harness.Up(t, 3)) }

// losesRecords takes kk's record from hosts, and has kk adopt write it anew.
func losesRecords(t *testing.T, l *harness.Lab, file string, nodes ...string) {
	ran := processes(t, l, nodes...)
	for _, node := range nodes {
		l.SSH(t, node, "rm -r /var/lib/kubekeel")
	}
	l.TryKK(t, "create", "cluster", "-f", file).Expect(t, 4, "has lost kk's record", "kk adopt")
	expect.Equal(t, health(t, l, file).Healthy, true)
	l.KK(t, "adopt", "-f", file)
	restartsNothing(t, l, file)
	l.KK(t, "create", "cluster", "-f", file)
	expect.Equal(t, processes(t, l, nodes...), ran)
}
