package endpoint

import (
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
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
