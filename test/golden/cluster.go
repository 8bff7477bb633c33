package golden

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Versions are fixed, so that golden files do not follow kk's defaults.
var Versions = artifact.Versions{
	Kubernetes: "v1.34.3", Etcd: "3.6.5-0", CoreDNS: "v1.12.1", Pause: "3.10.1",
	Containerd: "v2.2.0", Runc: "v1.3.0", CNI: "v1.8.0", Helm: "v4.0.0", NodeCache: "1.26.8", MetalLB: "0.15.2",
}

const threeHosts = `apiVersion: kubekeel/v1
kind: Cluster
metadata: {name: sample}
spec:
  hosts:
  - {name: node1, address: 198.51.100.11, internalAddress: 203.0.113.11}
  - {name: node2, address: 203.0.113.12}
  - {name: node3, address: 203.0.113.13}
`

const oneMaster = "  roleGroups: {control-plane: [node1], etcd: [node1], worker: [node2, node3]}\n"

// TwoMasters is a section for [Cluster] that leaves one worker.
const TwoMasters = "roleGroups: {control-plane: [node1, node2], etcd: [node1, node2], worker: [node3]}\n"

// Cluster loads a file of one control plane and two workers, with more sections
// under its spec. Each of files is written beside it, holding its own name.
func Cluster(t testing.TB, sections string, files ...string) *config.Cluster {
	t.Helper()
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, name := range files {
		write(name, name+"\n")
	}
	text := threeHosts
	if !strings.Contains(sections, "roleGroups:") {
		text += oneMaster
	}
	c, err := config.Load(write("cluster.yaml", text+"  "+strings.ReplaceAll(sections, "\n", "\n  ")), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// ThreeMasters makes every host a control plane, with kubeadm's etcd behind a balancer.
const ThreeMasters = `roleGroups: {control-plane: [node1, node2, node3], worker: [node3]}
etcd: {type: kubeadm}
controlPlaneEndpoint: {address: 203.0.113.10}
`
