//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/mirror"
)

const (
	// node3 is only the registry, so the artifact has that program too.
	airGapSpec = "roleGroups: {worker: [node2], registry: [node3]}\nkubernetes: {nodelocaldns: false}\n"
	// nftables depends on libnftables1, a node requires kmod, and nothing needs sudo.
	removedPackages = "kmod nftables libnftables1 sudo"
)

// TestAirGap exports one signed artifact, and builds two clusters from it.
func TestAirGap(t *testing.T) {
	m, l := startUpstream(t), harness.Up(t, 3)
	connectUpstream(t, m)
	public, secret := signingKeys(t, l, "ours")
	file := l.Config(t, airGapSpec+"system: {debs: [nftables]}\ndistribution: relay")
	manifest := l.File(t, "manifest.yaml", "kind: Manifest\nspec:\n  operatingSystems: [{id: debian, version: 12, repository: {packages: [debs]}}]\n")
	takePackages(t, l, "node2", filepath.Join(filepath.Dir(manifest), "debs"))

	dir := t.TempDir()
	export := func(t *testing.T, name string, flags ...string) string {
		path := filepath.Join(dir, name)
		args := []string{"artifact", "export", "-f", file, "-m", manifest, "-o", path, "--sign-key", secret, testImageFlag, "--workdir", dir}
		l.TryKK(t, slices.Concat(args, m.Flags(), flags)...).Expect(t, 0)
		return path
	}
	var bundle string
	create := func(t *testing.T, file string, flags ...string) harness.Run {
		return l.TryKK(t, append([]string{"create", "cluster", "-f", file, "-a", bundle, "--verify-key", public, "--with-packages"}, flags...)...)
	}

	stage(t, "a download that is cut off resumes", func(t *testing.T) {
		m.CutOnce(upstreamKubelet, 5_000_000)
		bundle = export(t, "site.tar")
		expect.Equal(t, fmt.Sprint(m.Requests(upstreamKubelet)), fmt.Sprint([]mirror.Request{{URL: upstreamKubelet}, {URL: upstreamKubelet, Range: "bytes=5000000-"}}))
		l.TryKK(t, "artifact", "verify", "-a", bundle, "-f", file, "--verify-key", public).Expect(t, 0, `"needsChecked":true`)
	})

	stage(t, "two exports give the same bytes", func(t *testing.T) {
		first, err := download.HashFile(bundle)
		expect.NoError(t, err)
		second, err := download.HashFile(export(t, "again.tar", "--workdir", t.TempDir()))
		expect.NoError(t, err)
		expect.Equal(t, second, first)
	})

	stage(t, "a bad artifact is refused with the hosts untouched", func(t *testing.T) {
		disks := func() string { return l.Disk(t, "node1") + l.Disk(t, "node2") + l.Disk(t, "node3") + "\n" }
		before := disks()

		flipTwoBytes(t, bundle)
		create(t, file).Expect(t, 2, "it is damaged", "\n  program ", "\n  image ")
		flipTwoBytes(t, bundle)

		theirs, _ := signingKeys(t, l, "theirs")
		l.TryKK(t, "create", "cluster", "-f", file, "-a", bundle, "--verify-key", theirs).Expect(t, 2, "signature is by another key")
		create(t, l.Config(t, "roleGroups: {worker: [node2], registry: [node3]}")).Expect(t, 2, "image registry.k8s.io/dns/k8s-dns-node-cache", "missing")
		create(t, l.Config(t, airGapSpec+"system: {debs: [socat]}")).Expect(t, 2, "socat", "debian 12")
		expect.Equal(t, action.Diff("hosts", before, disks()), "")
	})

	stage(t, "the file alone gives a cluster, and a host its packages", func(t *testing.T) {
		const aptSettings = "find /etc/apt /var/lib/apt/lists -type f -exec md5sum {} + | sort"
		settings, downloads := l.SSH(t, "node2", aptSettings), len(m.Requests(""))
		created := create(t, file)
		created.Expect(t, 0, "install kmod nftables from the artifact", "node1 serves programs and images")
		expect.Lacks(t, created.Stdout, "gets none from")
		expect.NoError(t, l.Ready("node1", "node2"))
		expect.Equal(t, len(m.Requests("")), downloads)

		expect.Equal(t, l.SSH(t, "node2", `dpkg-query -Wf '${Package} ${db:Status-Status}\n' `+removedPackages+` | grep ' installed'`),
			"kmod installed\nlibnftables1 installed\nnftables installed")
		expect.Equal(t, l.SSH(t, "node2", aptSettings), settings)
		l.KK(t, "init", "os", "-f", file, "-a", bundle).Unchanged(t)
	})

	stage(t, "a pod starts after the kubelet has collected images", func(t *testing.T) {
		pinned := heldImages(t, l, "node2")
		collectImages(t, l, "node2")
		expect.Equal(t, fmt.Sprint(heldImages(t, l, "node2")), fmt.Sprint(pinned))
		l.Pod(t, "survivor", "node2")
	})

	stage(t, "a delta holds only what changed", func(t *testing.T) {
		const patch = "v1.36.9"
		spare := exportPlan(t, patch).Versions[0].HAProxyImage()
		m.PublishSamples(t, slices.DeleteFunc(exportPlan(t, patch).Items, func(i artifact.Item) bool { return !strings.Contains(i.String(), patch) }))
		delta := export(t, "delta.tar", "--base", bundle, "--with-kubernetes", config.DefaultKubernetesVersion+","+patch, "--image", spare)
		var changed int64
		for _, e := range openArtifact(t, delta).Contents() {
			if want := strings.Contains(e.String(), patch) || e.Name == spare; e.Held != want {
				t.Errorf("%s: held is %t, want %t", e, e.Held, want)
			} else if want {
				changed += e.Size
			}
		}
		info, err := os.Stat(delta)
		expect.NoError(t, err)
		if rest := info.Size() - changed; rest > 200<<10 {
			t.Errorf("beside what changed, the delta has %d bytes, which is more than an index", rest)
		}
		l.TryKK(t, "artifact", "verify", "-a", delta).Expect(t, 2, "together with its base")
		create(t, file, "-a", delta).Expect(t, 0, "import "+spare)
		expect.Equal(t, slices.Contains(heldImages(t, l, "node2"), spare), true)
	})

	if !t.Failed() {
		t.Run("a cluster pulls from a registry that kk installed", func(t *testing.T) { pullsFromOwnRegistry(t, bundle) })
	}
}

// repack writes a tar with a .deb of each installed package, and purges them.
const repack = `set -e; cd "$(mktemp -d)"
for name in ` + removedPackages + `; do
	mkdir -p $name/DEBIAN
	dpkg -L $name | while read -r path; do [ -d "$path" ] || [ ! -e "$path" ] || echo "${path#/}"; done | tar -C / -cT - | tar -C $name -x
	dpkg-query -Wf 'Package: ${Package}\nVersion: ${Version}\nArchitecture: amd64\nMaintainer: none\nDepends: ${Depends}\nDescription: repacked\n' $name >$name/DEBIAN/control
	dpkg-deb -Znone --build $name . >&2
done
SUDO_FORCE_REMOVE=yes dpkg --force-unsafe-io --purge ` + removedPackages + ` >&2
tar -c *.deb`

// takePackages moves Debian's own packages from a host into a folder.
func takePackages(t *testing.T, l *harness.Lab, node, folder string) {
	t.Helper()
	debs := l.File(t, "debs.tar", l.SSH(t, node, repack))
	expect.NoError(t, os.Mkdir(folder, 0o755))
	_, err := l.TryExec("tar", "-C", folder, "-xf", debs)
	expect.NoError(t, err)
}

// flipTwoBytes damages, or mends, a program near the start and an image near the end.
func flipTwoBytes(t *testing.T, path string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	expect.NoError(t, err)
	defer f.Close()
	info, err := f.Stat()
	expect.NoError(t, err)
	for _, at := range []int64{info.Size() / 10, info.Size() * 9 / 10} {
		b := []byte{0}
		_, err = f.ReadAt(b, at)
		expect.NoError(t, err)
		_, err = f.WriteAt([]byte{b[0] ^ 1}, at)
		expect.NoError(t, err)
	}
}

// collectImages makes a kubelet short of disk until it has removed an image
// that nobody pinned, which proves that it went through the unused ones.
func collectImages(t *testing.T, l *harness.Lab, node string) {
	t.Helper()
	b := openArtifact(t, harness.Artifact(t))
	v, err := b.Versions("")
	expect.NoError(t, err)
	bait, err := b.Image(artifact.Item{Kind: artifact.KindImage, Name: v.HAProxyImage(), Arch: "amd64"})
	expect.NoError(t, err)
	load := harness.Command("ssh", node, "ctr -n k8s.io images import --local -")
	load.Stdin, _ = artifact.Archive(bait)
	expect.NoError(t, load.Run())
	expect.Equal(t, slices.Contains(heldImages(t, l, node), bait.Name), true)

	l.SSH(t, node, `echo 'KUBELET_EXTRA_ARGS="--eviction-hard=imagefs.available<99.99%,nodefs.available<99.99% --minimum-image-ttl-duration=0s"' >/etc/default/kubelet
systemctl restart kubelet`)
	harness.Eventually(t, "the kubelet to collect images", func() error {
		if slices.Contains(heldImages(t, l, node), bait.Name) {
			return errors.New(bait.Name + " is still there")
		}
		return nil
	})
	// It turns to pods only when it is through with the images.
	harness.Eventually(t, "the collection to end", func() error {
		_, err := l.TrySSH(node, "journalctl -u kubelet | grep -q 'must evict pod'")
		return err
	})
	l.SSH(t, node, "rm /etc/default/kubelet && systemctl restart kubelet")
}
