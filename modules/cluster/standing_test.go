package cluster

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

func TestJudge(t *testing.T) {
	at := func(phase Phase, ca string) Host {
		return Host{Seen: true, Record: Record{Cluster: "sample", Phase: phase}, CA: ca}
	}
	clean, silent, member := Host{Seen: true}, Host{}, at(Joined, "a")
	upgrading, renamed := member, member
	upgrading.Upgrading, renamed.Cluster = "v1.35.0", "other"
	kubeKeys := Host{Seen: true, KubeKey: true, Kubernetes: []string{"/etc/kubernetes/kubelet.conf"}}

	// node1 and node2 are control planes.
	for _, c := range []struct {
		name          string
		hosts         [3]Host
		expect        Expect
		seed, refusal string
	}{
		{"bare hosts", [3]Host{clean, clean, clean}, NewOrOurs, "node1", ""},
		{"a silent worker", [3]Host{clean, clean, silent}, NewOrOurs, "node1", ""},
		{"an init that was cut off", [3]Host{clean, at(Initializing, "a"), clean}, NewOrOurs, "node2", ""},
		{"a reinstalled first master", [3]Host{clean, member, member}, NewOrOurs, "", ""},
		{"a silent master", [3]Host{clean, silent, clean}, NewOrOurs, "", "node2 did not answer"},
		{"an orphaned worker", [3]Host{clean, clean, member}, NewOrOurs, "", "will not start a second cluster"},
		{"two clusters of one name", [3]Host{member, at(Joined, "b"), clean}, NewOrOurs, "", "different CAs"},
		{"another name", [3]Host{renamed, clean, clean}, NewOrOurs, "", "kk's cluster other"},
		{"KubeKey's", [3]Host{clean, clean, kubeKeys}, NewOrOurs, "", "that KubeKey built"},
		{"half deleted", [3]Host{member, member, at(Deleting, "a")}, NewOrOurs, "", "removal of node3 was interrupted"},
		{"half restored", [3]Host{at(Restoring, "a"), clean, clean}, NewOrOurs, "", "restore onto node1 was interrupted"},
		{"half upgraded", [3]Host{upgrading, member, member}, Ours, "", "upgrade to v1.35.0 was interrupted"},
		{"half upgraded, for an upgrade", [3]Host{upgrading, member, member}, Upgradable, "", ""},
		{"nothing to add to", [3]Host{clean, clean, clean}, Ours, "", "no control-plane host"},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := golden.Cluster(t, golden.TwoMasters)
			s, rt := New(file, Options{}), runtime.New(file, runtime.Options{WorkDir: t.TempDir()})
			for i, h := range rt.Hosts() {
				s.hosts.Set(h, c.hosts[i])
			}
			if err := s.judge(rt, c.expect); c.refusal == "" {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, c.refusal)
			}
			expect.Equal(t, s.Seed, rt.Host(c.seed))
		})
	}
}

func TestNewerStoredSettingsAreRefused(t *testing.T) {
	stored := kube.ConfigMap{Data: map[string]string{"format": "2"}}
	stored.Metadata.Name = "kubekeel"
	_, err := parseLive(nil, []kube.ConfigMap{stored})
	expect.Error(t, err, `format "2"`, "A newer kk")
}

func TestProxyMode(t *testing.T) {
	for _, c := range []struct {
		version, sections string
		live              *Live
		want              config.ProxyMode
	}{
		{"v1.34.3", "", nil, config.ProxyIPTables},
		{"v1.34.7", "", nil, config.ProxyNFTables},
		{"v1.34.3", "kubernetes: {proxyMode: nftables}", nil, config.ProxyNFTables},
		{"v1.34.3", "", &Live{ProxyMode: config.ProxyNFTables}, config.ProxyNFTables},
		{"v1.36.8", "", &Live{ProxyMode: config.ProxyIPTables}, config.ProxyIPTables},
	} {
		file := golden.Cluster(t, c.sections)
		s := New(file, Options{})
		s.Versions.Kubernetes, s.Live = c.version, c.live
		expect.Equal(t, s.proxyMode(runtime.New(file, runtime.Options{WorkDir: t.TempDir()})), c.want)
	}
}
