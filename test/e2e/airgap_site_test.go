//go:build e2e

package e2e

import (
	"crypto/rand"
	"net"
	"os"
	"strings"
	"testing"

	"aead.dev/minisign"

	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/mirror"
)

const (
	upstreamBusybox = "docker.io/library/busybox:1.37.0"
	upstreamKubelet = "https://dl.k8s.io/release/" + config.DefaultKubernetesVersion + "/bin/linux/amd64/kubelet"
	// testImageFlag bundles the harness's image from its maker.
	testImageFlag = "--image=" + harness.Busybox + "=" + upstreamBusybox
)

func openArtifact(t *testing.T, path string) *artifact.Bundle {
	t.Helper()
	b, err := artifact.Open(path)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// exportPlan lists what an export with a Manifest that names only a release takes.
func exportPlan(t *testing.T, kubernetes string) export.Plan {
	t.Helper()
	p, err := export.Wish{Manifest: &config.Manifest{}, Kubernetes: []string{kubernetes}}.Plan(func(string) {})
	expect.NoError(t, err)
	return p
}

// startUpstream serves the lab's real programs and images in their makers'
// layout, under the versions that kk asks for, and the CNCF registry in that very version.
func startUpstream(t *testing.T) *mirror.Mirror {
	t.Helper()
	m, p := mirror.Start(t), exportPlan(t, config.DefaultKubernetesVersion)
	busybox := artifact.Item{Kind: artifact.KindImage, Name: upstreamBusybox, Arch: "amd64"}
	m.PublishStandIns(t, openArtifact(t, harness.Artifact(t)), append(p.Items, busybox))
	registry, err := os.ReadFile(harness.Tool(t, "registry"))
	expect.NoError(t, err)
	m.PublishFiles(t, map[artifact.Item][]byte{export.RegistryProgram(p.Versions[0], "amd64"): registry})
	return m
}

// connectUpstream lets the lab's workstation, and none of its hosts, reach the mirror.
func connectUpstream(t *testing.T, m *mirror.Mirror) {
	t.Helper()
	for _, address := range []string{strings.TrimPrefix(m.URL, "https://"), m.Registry.Host} {
		harness.Forward(t, address, func() (net.Conn, error) { return net.Dial("tcp", address) })
	}
}

// signingKeys writes a minisign key pair, and returns the paths.
func signingKeys(t *testing.T, l *harness.Lab, name string) (public, secret string) {
	t.Helper()
	publicKey, secretKey, err := minisign.GenerateKey(rand.Reader)
	expect.NoError(t, err)
	text, err := secretKey.MarshalText()
	expect.NoError(t, err)
	return l.File(t, name+".pub", publicKey.String()), l.File(t, name+".key", string(text))
}

// heldImages lists the names under which a node's containerd has images.
func heldImages(t *testing.T, l *harness.Lab, node string) []string {
	t.Helper()
	return strings.Fields(l.SSH(t, node, "ctr -n k8s.io images list -q | grep -v sha256:"))
}
