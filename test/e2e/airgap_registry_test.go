//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

const (
	ownRegistry      = "registry.lab.test:5000"
	registryPassword = `it's a "$ecret"`
)

func registrySpec(registry, password string) string {
	return fmt.Sprintf("registry: {privateRegistry: %q, auths: {%[1]q: {username: ops, password: %q}}}\n", registry, password)
}

// pullsFromOwnRegistry starts with new hosts, so that no node has an image yet.
func pullsFromOwnRegistry(t *testing.T, bundle string) {
	l := harness.Up(t, 3)
	file := l.Config(t, airGapSpec+registrySpec(ownRegistry, registryPassword))
	run := func(command string) harness.Run {
		return l.KK(t, append(strings.Fields(command), "-f", file, "-a", bundle)...)
	}

	run("init registry")
	run("init registry").Unchanged(t)
	run("artifact images push").Expect(t, 0, "push "+ownRegistry+"/library/busybox:lab")

	created := run("create cluster")
	created.Expect(t, 0, "pull "+ownRegistry+"/kube-apiserver:")
	for _, e := range created.Changes() {
		if e.Module == "push" || strings.HasPrefix(e.Diff, "import ") {
			t.Errorf("%s/%s sent images:\n%s", e.Module, e.Task, e.Diff)
		}
	}
	expect.Lacks(t, created.Stdout+created.Stderr, "$ecret")
	expect.NoError(t, l.Ready("node1", "node2"))
	for image := range strings.FieldsSeq(l.Kubectl(t, "get", "pods", "-A", "-o", "jsonpath={.items[*].spec.containers[*].image}")) {
		expect.Contains(t, image, ownRegistry+"/")
	}

	// kk left this image in the registry, so the kubelet has to log in and pull it.
	expect.Lacks(t, fmt.Sprint(heldImages(t, l, "node2")), "busybox")
	l.Kubectl(t, "run", "puller", "--image", ownRegistry+"/library/busybox:lab", "--", "sleep", "1d")
	l.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=1m", "pod/puller")
	run("create cluster").Unchanged(t)
}
