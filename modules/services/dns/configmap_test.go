package dns

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
)

// stored returns a ConfigMap that holds text, after kk wrote written into it.
func stored(text, written string) *kube.ConfigMap {
	c := &kube.ConfigMap{Data: map[string]string{"Corefile": text}}
	if written != "" {
		c.Metadata.Annotations = map[string]string{digestAnnotation: digest(written)}
	}
	return c
}

const fromKubeadm = `.:53 {
    errors
    health { lameduck 5s }
    ready
    kubernetes corp.internal in-addr.arpa ip6.arpa { pods insecure fallthrough in-addr.arpa ip6.arpa ttl 30 }
    prometheus :9153
    forward . /etc/resolv.conf { max_concurrent 1000 }
    cache 30
    loop
    reload
    loadbalance
}`

func TestWhoseConfigMap(t *testing.T) {
	for _, c := range []struct {
		name        string
		live        *kube.ConfigMap
		force       bool
		write, held bool
	}{
		{name: "missing", write: true},
		{name: "as wanted", live: stored("new\n", "new\n")},
		{name: "as kk last wrote it", live: stored("old\n", "old\n"), write: true},
		{name: "edited", live: stored("mine\n", "old\n"), held: true},
		{name: "edited and forced", live: stored("mine\n", "old\n"), force: true, write: true},
		{name: "edited into what is wanted", live: stored("new\n", "old\n"), write: true},
		{name: "kubeadm's", live: stored(fromKubeadm, ""), write: true},
		{name: "kubeadm's, edited", live: stored(strings.Replace(fromKubeadm, "errors", "errors log", 1), ""), held: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := planConfigMap("coredns", "new\n", c.live, "corp.internal", c.force)
			expect.Equal(t, got.write, c.write)
			expect.Equal(t, strings.Contains(got.edits, "+new"), c.held)
		})
	}
}

func TestPodsRestartOnlyWhenKKWrites(t *testing.T) {
	stamp := func(wanted string, live *kube.ConfigMap, force bool) string {
		return planConfigMap("coredns", wanted, live, "cluster.local", force).stamp()
	}
	first := stamp("a", nil, false)
	expect.Equal(t, stamp("b", stored("mine", "a"), false), first)
	if stamp("b", stored("a", "a"), false) == first || stamp("a", stored("mine", "a"), true) == first {
		t.Error("a new Corefile left the pods' stamp as it was")
	}
}
