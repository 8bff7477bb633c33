package endpoint

import (
	"net/netip"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestHAProxy(t *testing.T) {
	s := scene.New(t, golden.TwoMasters).Undecided()
	settings, pod, both, err := haproxyFiles(s, s.Versions.HAProxyImage())
	expect.NoError(t, err)
	golden.Files(t, "haproxy.golden", settings, pod)

	s.Leaving = s.Hosts[:1]
	settings, _, one, err := haproxyFiles(s, s.Versions.HAProxyImage())
	expect.NoError(t, err)
	text, err := settings.Source.ReadAll()
	expect.NoError(t, err)
	expect.Lacks(t, string(text), "node1")
	expect.Equal(t, one == both, false)
}

func TestKubeVIP(t *testing.T) {
	var files []action.Copy
	for _, mode := range []string{"ARP", "BGP"} {
		c := scene.New(t, golden.TwoMasters+"controlPlaneEndpoint: {internalLoadbalancer: kube-vip, address: 203.0.113.10, kubevip: {mode: "+mode+"}}")
		files = append(files, kubeVIPFile(c.Undecided(), c.Hosts[0], "bond0", superAdmin))
	}
	golden.Files(t, "kube-vip.golden", files...)
}

func TestKubeVIPStaysWhileTheNameLeadsToIt(t *testing.T) {
	holder := scene.With(scene.At(survey.Joined), func(h *survey.Host) { h.VIP = netip.MustParseAddr("203.0.113.10") })
	want := scene.New(t, "controlPlaneEndpoint: {externalDNS: true, domain: api.example}", holder).Undecided()
	hosts := fleet.Start(t, 1, sshd.Options{Setup: "echo 203.0.113.10 api.example >/etc/hosts"})
	h := hosts.Runtime().Host("node1")
	expect.NoError(t, h.Connect(t.Context()))
	expect.NoError(t, action.Do(t.Context(), h, action.Copy{Source: action.Bytes([]byte("pod")), Dest: kubeVIPPod, Scope: kube.Scope}))

	expect.Error(t, action.Do(t.Context(), h, retire(want)), "api.example still resolves to its address 203.0.113.10")
	expect.Equal(t, hosts.Read(kubeVIPPod), "pod")

	hosts.Servers[0].Sh("echo 203.0.113.100 api.example >/etc/hosts")
	expect.NoError(t, action.Do(t.Context(), h, retire(want)))
	expect.Equal(t, hosts.Read(kubeVIPPod), "-")
}
