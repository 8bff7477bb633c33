//go:build e2efull

package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/mirror"
)

const metricsImage = "registry.k8s.io/metrics-server/metrics-server:v0.8.1"

// publishMetricsServer serves its image, and the helm that an export needs to read a chart.
func publishMetricsServer(t *testing.T) *mirror.Mirror {
	m := mirror.Start(t)
	items := slices.DeleteFunc(exportPlan(t, config.DefaultKubernetesVersion).Items, func(i artifact.Item) bool { return i.Name != "helm" })
	m.PublishStandIns(t, openArtifact(t, harness.Artifact(t)), items)
	program, err := os.ReadFile(harness.Tool(t, "metrics-server"))
	expect.NoError(t, err)
	m.Registry.Push(t, metricsImage, layered(t, programLayer(t, "metrics-server", program)))
	connectUpstream(t, m)
	return m
}

func programLayer(t *testing.T, name string, program []byte) v1.Layer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	expect.NoError(t, w.AddFS(fstest.MapFS{name: {Data: program, Mode: 0o755}}))
	expect.NoError(t, w.Close())
	return static.NewLayer(archive.Bytes(), types.DockerUncompressedLayer)
}

// measuresAll waits until metrics-server has scraped every kubelet.
func measuresAll(t *testing.T, l *harness.Lab) {
	t.Helper()
	harness.Eventually(t, "figures of every node", func() error {
		table, err := l.TryKubectl("top", "nodes", "--no-headers")
		if err == nil && (strings.Count(table, "node") != len(l.Hosts()) || strings.Contains(table, "unknown")) {
			err = errors.New(table)
		}
		return err
	})
}

// TestUnderTheProfile takes a cluster with profile: cis through a signed drop of images, an upgrade and a reboot in batches.
func TestUnderTheProfile(t *testing.T) {
	l := harness.Up(t, 3)
	shutDownQuickly(t, l)
	m := publishMetricsServer(t)
	spec := roles("kubeadm", "node1", "node1", "node1, node2, node3") + "kubernetes: {profile: cis}\n"
	file := upAtOlder(t, l, spec, 1)
	chart := filepath.Join(harness.Root(), "test/e2e/testdata/metrics")

	stage(t, "a chart's images come in a signed bundle", func(t *testing.T) {
		public, secret := signingKeys(t, l, "ours")
		theirs, _ := signingKeys(t, l, "theirs")
		bundle := filepath.Join(t.TempDir(), "images.tar")
		l.KK(t, append([]string{"artifact", "export", "--images-only", "--from-chart", chart, "--sign-key", secret, "-o", bundle}, m.Flags()...)...)
		expect.Equal(t, len(openArtifact(t, bundle).Contents()), 1)

		load := []string{"artifact", "images", "load", "-f", file, "-a", bundle, "--verify-key"}
		l.TryKK(t, append(load, theirs)...).Expect(t, 2, "signature is by another key")
		expect.Lacks(t, pinned(t, l, "node2"), metricsImage)
		l.KK(t, append(load, public)...)
		expect.Contains(t, pinned(t, l, "node2"), metricsImage)
	})
	stage(t, "metrics-server verifies the kubelets", func(t *testing.T) {
		file = l.Config(t, spec+fmt.Sprintf("loadBalancer: {addresses: [10.77.0.100/32]}\naddons: [{name: metrics, namespace: metrics, sources: {chart: {path: %q}}}]", chart))
		l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, older))
		measuresAll(t, l)
	})
	stage(t, "an upgrade keeps the profile", func(t *testing.T) {
		l.KK(t, upgradeTo(t, file, newer)...)
		isUpgraded(t, l, file, 1)
		expect.Equal(t, audit(t, l, file, cis.Fail, cis.Warn), "")
		measuresAll(t, l)
		l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, newer)).Unchanged(t)
	})
	stage(t, "two workers reboot together", func(t *testing.T) {
		workers, before := []string{"node2", "node3"}, bootIDs(t, l)
		// Neither gets power until both are down, so a reboot of one after the other would fail.
		stop := powerOn(l, len(workers), workers...)
		defer stop()
		l.KK(t, "reboot", "-f", file, "--hosts", strings.Join(workers, ","), "--batch=2", "--boot-timeout=90s")
		for i, id := range bootIDs(t, l) {
			expect.Equal(t, id != before[i], slices.Contains(workers, l.Hosts()[i]))
		}
		expect.Equal(t, l.Kubectl(t, "get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name"), "")
		answersAt(t, l, "10.77.0.100")
		measuresAll(t, l)
	})
}
