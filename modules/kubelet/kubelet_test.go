package kubelet

import (
	"testing"

	"github.com/kubekeel/kubekeel/test/golden"
)

func TestUnitFiles(t *testing.T) {
	c := golden.Cluster(t, `kubernetes: {kubeletArgs: ['--eviction-hard=memory.available<5%', '--node-labels=a="$b c"']}`)
	golden.Files(t, "unit.txt", unitFiles(c, c.Hosts[0])...)
}
