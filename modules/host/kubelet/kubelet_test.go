package kubelet

import (
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

func TestUnitFiles(t *testing.T) {
	c := golden.Cluster(t, `kubernetes: {kubeletArgs: ['--eviction-hard=memory.available<5%', '--node-labels=a="$b c"']}`)
	golden.Files(t, "unit.txt", unitFiles(c, c.Hosts[0], false)...)
}

func TestAWorkerThatPassedAMinorByLosesItsRemovedFlags(t *testing.T) {
	const flags = `KUBELET_KUBEADM_ARGS="--hostname-override=node2 --pod-infra-container-image=registry.k8s.io/pause:3.10"` + "\n"
	for to, want := range map[string]string{"v1.34.3": flags, "v1.36.8": `KUBELET_KUBEADM_ARGS="--hostname-override=node2"` + "\n"} {
		version, err := config.ParseVersion(to)
		expect.NoError(t, err)
		expect.Equal(t, withoutRemovedFlags(flags, version), want)
	}
}
