package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/mirror"
)

const (
	kubeletURL = "https://dl.k8s.io/release/v1.36.8/bin/linux/amd64/kubelet"
	kubeadmURL = "https://dl.k8s.io/release/v1.36.8/bin/linux/amd64/kubeadm"
	pauseImage = "registry.k8s.io/pause:3.10.2"
)

func TestExportIsCompleteRepeatableAndResumes(t *testing.T) {
	s := newExportSite(t, "amd64", "arm64")
	s.CutOnce(kubeletURL, 10)
	first := s.export("1.tar", "--arch", "amd64,arm64")
	expect.Equal(t, s.Requests(kubeletURL)[1].Range, "bytes=10-")
	s.says(0, verifyArgs(first, "-f", s.cluster, "--arch", "amd64,arm64"), "Nothing that the file needs is missing")
	expect.Equal(t, strings.Count(s.read(first), mirror.BaseLayer), 1)
	expect.Lacks(t, s.read(first), "127.0.0.1")

	b, err := artifact.Open(first)
	expect.NoError(t, err)
	defer b.Close()
	v, err := b.Versions("")
	expect.NoError(t, err)
	ctr := artifact.Item{Kind: artifact.KindProgram, Name: "ctr", Version: v.Containerd, Arch: "arm64"}
	expect.Equal(t, string(mirror.Read(t, b, ctr)), string(mirror.Program("arm64", ctr.String())))
	expect.Equal(t, s.contents(first)[ctr.String()].Check, artifact.CheckPublisher)

	expect.Equal(t, s.read(s.export("cached.tar", "--arch", "arm64,amd64")), s.read(first))
	expect.Equal(t, len(s.Requests(kubeadmURL)), 1)
	expect.NoError(t, os.RemoveAll(s.path("work")))
	expect.Equal(t, s.read(s.export("afresh.tar", "--arch", "amd64,arm64")), s.read(first))
}

func TestExportNamesEveryBadDownloadAndKeepsTheOldFile(t *testing.T) {
	s := newExportSite(t)
	arm := mirror.Program("arm64", "mislabelled")
	s.Put(kubeletURL, arm)
	s.Put(kubeletURL+".sha256", []byte(mirror.SHA256(arm)))
	s.Put(kubeadmURL, mirror.Program("amd64", "swapped"))
	s.Put(strings.Replace(kubeadmURL, "kubeadm", "kubectl.sha256", 1), nil)
	s.Registry.Push(t, pauseImage, mirror.Image(t, "pause", "arm64"))
	s.Registry.Push(t, "registry.k8s.io/kube-proxy:v1.36.8", mirror.Index(t, "proxy", "arm64"))
	old := s.file("old.tar", "the last good artifact")

	s.says(1, s.exportArgs("old.tar"),
		"kubelet should be a Linux program for amd64, and it is arm64",
		"/kubeadm: its SHA-256 is "+mirror.SHA256(s.Get(kubeadmURL)),
		"kubectl.sha256: the server answered 404",
		pauseImage+": it is not made for linux/amd64, only for linux/arm64",
		"kube-proxy:v1.36.8: it is not made for linux/amd64")
	expect.Equal(t, s.read(old), "the last good artifact")
	litter, _ := filepath.Glob(s.path(".kubekeel-*"))
	expect.Equal(t, len(litter), 0)
}

func TestExportFromAManifest(t *testing.T) {
	s := newExportSite(t)
	manifest := s.path("manifest.yaml")
	s.kk(0, "create", "manifest", "-f", manifest, "--with-kubernetes", "v1.33.9,v1.36.8", "--with-registry")
	m, err := config.LoadManifest(manifest)
	expect.NoError(t, err)
	s.publish(export.Wish{Manifest: m})

	s.Put(kubeletURL+".sha256", nil)
	pinned := s.read(manifest) + "  checksums: {\"" + kubeletURL + "\": " + mirror.SHA256(s.Get(kubeletURL)) + ", typo: " + strings.Repeat("a", 64) + "}\n"
	s.says(0, s.exportArgs("m.tar", "-m", s.file("manifest.yaml", pinned), "--skip-remove-artifact", "--image-start-index=3", "--image-transport=docker"),
		"typo matches no download", "has no published checksum")
	expect.Equal(t, s.contents(s.path("m.tar"))["program kubelet v1.36.8 (amd64)"].Check, artifact.CheckPinned)

	// It serves a file that leaves everything to the defaults, in either release.
	plain := s.file("plain.yaml", siteCluster[:strings.Index(siteCluster, "  etcd: {type")]+"  loadBalancer: {type: metallb}\n")
	s.kk(0, verifyArgs(s.path("m.tar"), "-f", plain, "--with-kubernetes", "v1.33.9,v1.36.8")...)
	s.says(2, verifyArgs(s.path("m.tar"), "-f", plain, "--with-kubernetes", "v1.35.0"), "holds Kubernetes v1.33.9, v1.36.8, not v1.35.0")
}

func TestVerifyRefuses(t *testing.T) {
	s := newExportSite(t)
	good := s.export("good.tar")
	flipped := s.file("flipped.tar", strings.Replace(s.read(good), "layer of "+pauseImage, "Layer of "+pauseImage, 1))
	s.says(2, verifyArgs(flipped), "damaged", "image "+pauseImage)
	s.says(2, []string{"artifact", "import", "-a", flipped}, "image "+pauseImage)
	s.says(2, s.exportArgs("delta.tar", "--base", flipped), "image "+pauseImage)
	s.says(2, verifyArgs(s.file("cut.tar", s.read(good)[:len(s.read(good))-2000])), "cut off")

	more := s.file("more.yaml", siteCluster+"  loadBalancer: {type: metallb}\n  system: {debs: [nfs-common]}\n")
	s.says(2, verifyArgs(good, "-f", more), "quay.io/metallb/speaker", "chart metallb", "program helm", "lacks the packages nfs-common (amd64)")
	s.says(2, verifyArgs(good, "-f", s.cluster, "--arch", "arm64"), "program kubelet v1.36.8 (arm64): missing")
}

func TestSignatureAgreesWithMinisign(t *testing.T) {
	s := newExportSite(t)
	minisign := func(args ...string) {
		if out, err := exec.Command("minisign", args...).CombinedOutput(); err != nil {
			t.Fatalf("minisign, from Debian's package of that name: %v\n%s", err, out)
		}
	}
	for _, who := range []string{"ours", "theirs"} {
		minisign("-G", "-W", "-p", s.path(who+".pub"), "-s", s.path(who+".key"))
	}
	signed := s.export("signed.tar", "--sign-key", s.path("ours.key"))
	expect.Equal(t, s.read(s.export("again.tar", "--sign-key", s.path("ours.key"))), s.read(signed))
	expect.NoError(t, exec.Command("tar", "-C", s.dir, "-xf", signed, "kubekeel.json", "kubekeel.json.minisig").Run())
	minisign("-V", "-H", "-p", s.path("ours.pub"), "-m", s.path("kubekeel.json"))

	s.says(0, verifyArgs(signed, "--verify-key", s.path("ours.pub")), "The signature is good")
	s.kk(0, verifyArgs(signed, "--verify-key", strings.Fields(s.read(s.path("ours.pub")))[6])...)
	s.says(2, verifyArgs(s.export("unsigned.tar"), "--verify-key", s.path("ours.pub")), "no signature")
	s.says(2, verifyArgs(signed, "--verify-key", s.path("ours.key")), "not a minisign public key")
	for _, command := range []string{"artifact verify", "artifact inspect", "artifact import", "create cluster -f " + s.cluster, "init os -f " + s.cluster} {
		s.says(2, append(strings.Fields(command), "-a", signed, "--verify-key", s.path("theirs.pub")), "signature is by another key")
	}
}

func TestDeltaHoldsOnlyWhatChanged(t *testing.T) {
	s := newExportSite(t)
	base := s.export("base.tar")
	newer := s.file("newer.yaml", siteCluster+"  kubernetes: {version: v1.36.9}\n")
	c, err := config.Load(newer, config.Options{})
	expect.NoError(t, err)
	s.publish(export.Wish{Cluster: c})
	delta := s.export("delta.tar", "-f", newer, "--base", base)

	for name, item := range s.contents(delta) {
		changed := strings.Contains(name, "v1.36.9")
		if item.Kind == artifact.KindImage {
			expect.Equal(t, strings.Contains(s.read(delta), "layer of "+item.Name), changed)
		} else {
			expect.Equal(t, item.Held, changed)
		}
	}
	expect.Lacks(t, s.read(delta), mirror.BaseLayer)
	s.says(2, verifyArgs(delta, "-f", newer), "give a delta together with its base")
	s.kk(0, verifyArgs(base, "-a", delta, "-f", newer)...)
	s.says(2, s.exportArgs("base.tar", "--base", base), "-o would replace")

	s.says(2, []string{"artifact", "import", "-a", delta}, "together with its base")
	s.says(0, []string{"artifact", "import", "-a", base}, "Imported")
	s.says(0, []string{"artifact", "import", "-a", delta}, "Imported")
	s.says(0, []string{"artifact", "import", "-a", base}, "Already")
}

func TestExportTakesAddonsAndTheirImages(t *testing.T) {
	s := newExportSite(t)
	const url = "https://files.example.test/operator.yaml"
	pinned := mirror.Index(t, "operator", "arm64", "amd64")
	digest, err := pinned.Digest()
	expect.NoError(t, err)
	operator := "quay.io/team/operator:1@" + digest.String()
	s.Registry.Push(t, "quay.io/team/operator:1", pinned)
	for _, image := range []string{"quay.io/team/operand:1", "docker.io/library/busybox:latest", "docker.io/library/app:2"} {
		s.Registry.Push(t, image, mirror.Index(t, image, "amd64"))
	}
	const pod = "kind: Pod\nmetadata: {name: a}\nspec:\n  "
	s.Put(url, []byte(pod+"containers: [{image: "+operator+", args: [--run=quay.io/team/operand:1, --optional=quay.io/team/absent:1]}]"))
	s.file("manifests/a.yaml", "kind: ConfigMap\nmetadata: {name: b}\ndata:\n  pod: |\n    containers: [{image: busybox}]\n")
	s.file("app.yaml", pod+"containers: [{image: 'app:{{ .tag }}'}]")
	file := func(tag string) string {
		return s.file("addons.yaml", siteCluster+"  addons:\n  - {name: a, sources: {yaml: {path: [manifests, '"+url+"']}}}\n"+
			"  - {name: b, sources: {yaml: {path: [app.yaml], values: {tag: "+tag+"}}}}\n")
	}

	s.says(0, s.exportArgs("a.tar", "-f", file("2")),
		"leaving out quay.io/team/absent:1", "always pulls docker.io/library/busybox:latest", url+" has no published checksum; its SHA-256 is "+mirror.SHA256(s.Get(url)))
	got := s.contents(s.path("a.tar"))
	for _, image := range []string{operator, "quay.io/team/operand:1", "docker.io/library/busybox:latest", "docker.io/library/app:2"} {
		expect.Equal(t, got["image "+image+" (amd64)"].Extra, true)
	}
	expect.Equal(t, got["image "+operator+" (amd64)"].Digest, digest.String())
	expect.Lacks(t, s.read(s.path("a.tar")), "layer of operator on arm64")
	s.kk(0, verifyArgs(s.path("a.tar"), "-f", file("2"))...)
	s.says(2, verifyArgs(s.path("a.tar"), "-f", file("3")), "docker.io/library/app:3 (amd64): missing")
	s.says(1, s.exportArgs("a.tar", "-f", file("3")), "app:3", "does not have the image")
}

func TestExportTakesPackages(t *testing.T) {
	s := newExportSite(t)
	const url, deb, rpm = "https://files.example.test/b_1%253a2_all.deb", "!<arch>\n", "\xed\xab\xee\xdb"
	s.Put("https://files.example.test/b_1%3a2_all.deb", []byte(deb))
	s.file("debs/a_1_amd64.deb", deb)
	s.file("debs/README", "not a package")
	s.file("iso/Packages/a-package-with-a-long-name-1.0-1.el9.x86_64.rpm", rpm)
	if out, err := exec.Command("genisoimage", "-r", "-o", s.path("rocky.iso"), s.path("iso")).CombinedOutput(); err != nil {
		t.Fatalf("genisoimage, from Debian's package of that name: %v\n%s", err, out)
	}
	args := s.exportArgs("p.tar", "-f", s.cluster, "-m", s.file("m.yaml", `kind: Manifest
spec:
  operatingSystems:
  - {id: debian, version: 12, repository: {packages: [debs, "`+url+`"]}}
  - {id: rocky, version: 9, repository: {iso: {localPath: rocky.iso}}}`))
	s.kk(0, args...)
	s.says(0, []string{"artifact", "inspect", "-a", s.path("p.tar")},
		"debian/a_1_amd64.deb", "debian/b_1_3a2_all.deb", "rocky/a-package-with-a-long-name-1.0-1.el9.x86_64.rpm", "no checksum was published")
	s.kk(0, verifyArgs(s.path("p.tar"), "-f", s.file("c.yaml", siteCluster+"  system: {debs: [a, b=1:2], rpms: [a-package-with-a-long-name]}\n"))...)

	s.file("debs/c_1_arm64.deb", deb)
	s.says(1, args, "c_1_arm64.deb is for arm64")
	s.file("debs/a_1_amd64.deb", "<html>")
	s.says(1, args, "a_1_amd64.deb is not a .deb")
}

func TestExportWithADownloadCommand(t *testing.T) {
	s := newExportSite(t)
	plain := s.read(s.export("plain.tar"))
	expect.NoError(t, os.RemoveAll(s.path("work")))
	command := "echo >>" + s.path("calls") + "; curl -sf --noproxy '*' --cacert " + s.CAFile + " -o %s %s"
	expect.Equal(t, s.read(s.export("curl.tar", "--download-cmd", command)), plain)
	expect.Equal(t, 2*len(s.read(s.path("calls"))), len(s.Requests("")))
}

func TestExportOfImagesAlone(t *testing.T) {
	s := newExportSite(t)
	const named, run = "registry.k8s.io/named:1", "registry.k8s.io/run:1"
	s.Registry.Push(t, named, mirror.Image(t, "named", "amd64"))
	s.Registry.Push(t, run, mirror.Image(t, "run", "amd64"))
	pod := s.file("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: '"+run+"'}]}}")
	args := append([]string{"artifact", "export", "--images-only", "-o", s.path("images.tar")}, s.Flags()...)

	s.says(2, args, "there are no images to export")
	s.says(1, append(args, "--from-manifests", s.file("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")), "run no image")
	s.kk(0, append(args, "--image", named, "--from-manifests", pod)...)
	expect.Equal(t, len(s.contents(s.path("images.tar"))), 2)
	s.says(0, verifyArgs(s.path("images.tar")))
	expect.Equal(t, len(s.Requests(kubeadmURL)), 0)
}
