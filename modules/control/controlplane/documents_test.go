package controlplane

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func sample(t *testing.T, sections string) (plan.Cluster, *runtime.Runtime) {
	s := scene.New(t, sections)
	want := s.Undecided()
	want.ProxyMode = config.ProxyNFTables
	return want, s.Runtime
}

func TestKubeadmConfig(t *testing.T) {
	for name, sections := range map[string]string{
		"plain": "etcd: {type: kubeadm}",
		"tuned": golden.TwoMasters + `registry: {privateRegistry: "registry.example:5000"}
kubernetes:
  apiserverArgs: ["event-ttl=2h", "oidc-username-prefix=a: b #c"]
  apiserverCertExtraSANs: [api.example]
  featureGates: {Example: true}
  audit: {enabled: true}
  kubeletConfiguration: {maxPods: 7, evictionSoft: null, clusterDNS: [10.233.0.9]}
  kubeProxyConfiguration: {conntrack: {maxPerCore: 0}}`,
	} {
		s, rt := sample(t, sections)
		s.Hardened = name == "tuned"
		text, err := kubeadmConfig(s, rt.Host("node1"))
		expect.NoError(t, err)
		golden.Check(t, name+".golden", text)
	}
}

func TestOnlyMembersChangeWhenSettingsAreKept(t *testing.T) {
	before, rt := sample(t, "")
	applied, err := SharedSettings(before, rt)
	expect.NoError(t, err)
	grow := func(edits string, keeps bool) survey.Settings {
		s, rt := sample(t, golden.TwoMasters+edits)
		if keeps {
			s.Kept = applied
		}
		s.Live = &survey.Live{Applied: applied, EtcdEndpoints: []string{"https://203.0.113.11:2379"}}
		settings, err := SharedSettings(s, rt)
		expect.NoError(t, err)
		return settings
	}
	kept := grow("kubernetes: {maxPods: 7, apiserverArgs: [event-ttl=2h]}", true)
	expect.Equal(t, kept, grow("", false))
	expect.Contains(t, kept.Cluster, "https://203.0.113.12:2379", "node2")
}

func TestUploadKeepsTheLiveNameServer(t *testing.T) {
	s, rt := sample(t, "")
	s.Live = &survey.Live{KubeletConfiguration: "clusterDNS: [10.233.0.3]"}
	text, err := uploadConfig(s, rt.Host("node1"), true)
	expect.NoError(t, err)
	expect.Contains(t, string(text), "10.233.0.3")
	expect.Lacks(t, string(text), "169.254.25.10")
}
