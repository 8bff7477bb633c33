//go:build e2efull

package e2e

import (
	"bytes"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/mirror"
)

// eachEtcd runs a scenario with both types of etcd that kk runs.
func eachEtcd(t *testing.T, scenario func(t *testing.T, etcdType string)) {
	for _, etcdType := range []string{"kubekey", "kubeadm"} {
		t.Run(etcdType, func(t *testing.T) { scenario(t, etcdType) })
	}
}

const three = "node1, node2, node3"

// staysReady cuts a master's power, and watches a worker until the cluster has given the master up.
func staysReady(t *testing.T, l *harness.Lab, master, worker string) {
	t.Helper()
	const ready = `jsonpath={.status.conditions[?(@.type=="Ready")]['status', 'lastTransitionTime']}`
	before := l.Kubectl(t, "get", "node", worker, "-o", ready)
	expect.Contains(t, before, "True")
	l.Do(t, "stop", master)
	harness.Eventually(t, master+" to be given up", func() error {
		state, err := l.TryKubectl("get", "--request-timeout=5s", "node", master, "-o", ready)
		if err == nil && !strings.HasPrefix(state, "Unknown") {
			err = errors.New(state)
		}
		return err
	})
	expect.Equal(t, l.Kubectl(t, "get", "node", worker, "-o", ready), before)
}

func TestThreeMasters(t *testing.T) {
	eachEtcd(t, func(t *testing.T, etcdType string) {
		l := harness.Up(t, 4)
		file := l.Config(t, roles(etcdType, three, three, "node4"))
		all := []string{"node1", "node2", "node3", "node4"}

		stage(t, "they come up, with haproxy on the worker", func(t *testing.T) {
			l.Create(t, file, "--dry-run").Expect(t, 0, "haproxy")
			l.Create(t, file)
			l.Create(t, file).Unchanged(t)
			isHealthy(t, l, file, 3)
			expect.Contains(t, l.SSH(t, "node4", "grep -h lb.kubesphere /etc/hosts"), "127.0.0.1")
		})
		l.Master = "node2"
		stage(t, "the first loses power, and the worker stays Ready", func(t *testing.T) {
			staysReady(t, l, "node1", "node4")
			l.Pod(t, "late", "node4")
			l.KK(t, "etcd", "backup", "-f", file, "-o", filepath.Join(t.TempDir(), "backup"))
		})
		stage(t, "a deletion that would lose the quorum is refused", func(t *testing.T) {
			run := l.TryKK(t, "delete", "node", "node3", "-f", file)
			run.Expect(t, 4, "would lose etcd's quorum", "node1 is unhealthy")
			run.Unchanged(t)
		})
		stage(t, "the dead one is deleted, and added back reimaged", func(t *testing.T) {
			l.KK(t, "delete", "node", "node1", "-f", file).Expect(t, 0, "node1 was not wiped")
			expect.NoError(t, l.Ready(all[1:]...))
			l.Do(t, "reimage", "node1")
			l.TryKK(t, addNodes(t, file)...).Expect(t, 3, "kk hosts forget")
			l.KK(t, "hosts", "forget", "node1", "-f", file)
			l.KK(t, addNodes(t, file)...)
			isHealthy(t, l, file, 3)
			serves(t, l, all...)
			l.Create(t, file).Unchanged(t)
		})
		stage(t, "another is reimaged, and rejoins with no deletion", func(t *testing.T) {
			l.Do(t, "reimage", "node3")
			l.KK(t, "hosts", "forget", "node3", "-f", file)
			l.KK(t, addNodes(t, file)...).Expect(t, 0, "node3 from etcd")
			isHealthy(t, l, file, 3)
		})
		stage(t, "a live one is deleted", func(t *testing.T) {
			l.KK(t, "delete", "node", "node3", "-f", file)
			rest := l.Config(t, roles(etcdType, "node1, node2", "node1, node2", "node4"))
			isHealthy(t, l, rest, 2)
			l.Create(t, rest).Unchanged(t)
			expect.Lacks(t, l.SSH(t, "node4", "cat /etc/kubekey/haproxy/haproxy.cfg /etc/hosts")+l.SSH(t, "node1", "pgrep -a kube-apiserver"), "10.77.0.13")
		})
	})
}

func TestGrowFromOneMasterToThree(t *testing.T) {
	eachEtcd(t, func(t *testing.T, etcdType string) {
		l := harness.Up(t, 4)
		l.Create(t, l.Config(t, roles(etcdType, "node1", "node1", "node4")))
		l.TryKK(t, addNodes(t, l.Config(t, roles(etcdType, "node1, node4", "node1", "node4")))...).Expect(t, 2, "node4 cannot gain the role control-plane")
		spec := roles(etcdType, three, three, "node4")
		file := l.Config(t, spec)
		l.KK(t, addNodes(t, file, "--dry-run")...).Expect(t, 0, "+10.77.0.13", "haproxy")
		l.KK(t, addNodes(t, file)...)
		isHealthy(t, l, file, 3)
		l.Create(t, file).Unchanged(t)

		// With one restart at a time, some API server always answers.
		gap := harness.Watch(t, func() error { return l.AnyAPIServer("GET", "/readyz", "", "node1", "node2", "node3") })
		l.Create(t, l.Config(t, spec+"kubernetes: {apiserverArgs: [event-ttl=2h]}"))
		expect.Equal(t, gap().Failures, 0)
		expect.Contains(t, l.SSH(t, "node3", "pgrep -a kube-apiserver"), "event-ttl=2h")

		l.Master = "node2"
		staysReady(t, l, "node1", "node4")
	})
}

func TestExternalEtcdAndBalancer(t *testing.T) {
	l := harness.Up(t, 4)
	bundle := openArtifact(t, harness.Artifact(t))
	versions, err := bundle.Versions("")
	expect.NoError(t, err)
	install := harness.Command("ssh", "node4", `install -m 755 /dev/stdin /opt/etcd && systemd-run /opt/etcd --data-dir /srv/etcd --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://10.77.0.14:2379`)
	install.Stdin = bytes.NewReader(mirror.Read(t, bundle, artifact.Item{Kind: artifact.KindProgram, Name: "etcd", Version: versions.EtcdRelease(), Arch: "amd64"}))
	expect.NoError(t, install.Run())
	harness.Forward(t, "10.77.0.1:8443", func() (conn net.Conn, err error) {
		for _, master := range []string{"node1", "node2"} {
			if conn, err = harness.Dial(t.Context(), "tcp", harness.Address(master)+":6443"); err == nil {
				break
			}
		}
		return conn, err
	})
	file := l.Config(t, `etcd: {type: external, external: {endpoints: ["http://10.77.0.14:2379"]}}
roleGroups: {control-plane: [node1, node2], etcd: null, worker: [node3]}
controlPlaneEndpoint: {address: 10.77.0.1, port: 8443}`, "--nodes", "3")

	l.Create(t, file)
	l.Create(t, file).Unchanged(t)
	serves(t, l, "node1", "node2", "node3")
	isHealthy(t, l, file, 1)
	expect.Contains(t, l.SSH(t, "node3", "ss -Htn dport = :8443"), "10.77.0.1:8443")

	l.KK(t, "delete", "cluster", "-f", file)
	l.TryKK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t)).Expect(t, 1, "will not start a second cluster", "etcdctl del")
}
