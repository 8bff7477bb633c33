package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/mirror"
)

func (s *exportSite) pushArgs(path, registry, auth, more string) []string {
	file := s.file("push.yaml", fmt.Sprintf("%s  registry: {privateRegistry: %q, auths: {%[2]q: {%s}}, %s}\n", siteCluster, registry, auth, more))
	return []string{"artifact", "images", "push", "-f", file, "-a", path}
}

func TestPushMakesIndexesUnderKubeKeysNames(t *testing.T) {
	s := newExportSite(t, "amd64", "arm64")
	pinned := mirror.Index(t, "pinned", "amd64", "s390x")
	digest, err := pinned.Digest()
	expect.NoError(t, err)
	s.Registry.Push(t, "quay.io/team/app:1", pinned)
	to := mirror.StartRegistry(t, mirror.RegistryOptions{Password: "pa$$ word"})
	push := func(path string) []string {
		return s.pushArgs(path, to.Host+"/k8s", "username: ops, password: 'pa$$ word', caFile: "+to.CAFile, "namespaceRewrite: {policy: changePrefix, src: [team], dest: ours}")
	}

	image := "quay.io/team/app:1@" + digest.String()
	s.says(1, push(s.export("partial.tar", "--image", image)), "only some of its platforms")
	amd := s.export("amd.tar", "-f", s.path("push.yaml"), "--image", image)
	s.says(5, append(push(amd), "--dry-run", "--exit-code"), "push "+to.Host+"/k8s/ours/app:1@")
	s.kk(0, push(amd)...)
	expect.Equal(t, to.Get(t, "k8s/ours/app:1").Digest, digest)

	// A second architecture joins the first.
	s.kk(0, push(s.export("arm.tar", "--arch", "arm64"))...)
	s.kk(0, append(push(amd), "--dry-run", "--exit-code")...)
	for pushed, original := range map[string]string{"k8s/ours/pause:3.10.2": pauseImage, "k8s/ours/coredns/coredns:v1.14.2": "registry.k8s.io/coredns/coredns:v1.14.2"} {
		index, err := to.Get(t, pushed).ImageIndex()
		expect.NoError(t, err)
		listed, err := index.IndexManifest()
		expect.NoError(t, err)
		expect.Equal(t, len(listed.Manifests), 2)
		for _, m := range listed.Manifests {
			want, err := mirror.Image(t, original, m.Platform.Architecture).Digest()
			expect.NoError(t, err)
			expect.Equal(t, m.Digest, want)
		}
	}
}

func TestPushSaysWhatFailed(t *testing.T) {
	s := newExportSite(t)
	s.Registry.Push(t, "quay.io/other/pause:3.10.2", mirror.Index(t, "other", "amd64"))
	path := s.export("a.tar", "--image", "quay.io/other/pause:3.10.2")
	locked := mirror.StartRegistry(t, mirror.RegistryOptions{Password: "right"})
	plain := mirror.StartRegistry(t, mirror.RegistryOptions{PlainHTTP: true})

	s.says(1, s.pushArgs(path, locked.Host, "username: ops, password: right", ""), "TLS with "+locked.Host+" failed", "caFile")
	s.says(1, s.pushArgs(path, plain.Host, "username: ops, password: right", ""), "TLS with "+plain.Host+" failed", "plainHTTP")
	_, said := s.kk(1, s.pushArgs(path, locked.Host, "username: ops, password: hunter2, skipTLSVerify: true", "")...)
	expect.Contains(t, said, "refused the login")
	expect.Lacks(t, said, "hunter2")
	s.says(1, s.pushArgs(path, plain.Host, "plainHTTP: true", "namespaceOverride: all"), "would both become "+plain.Host+"/all/pause:3.10.2")

	flipped := s.file("flipped.tar", strings.Replace(s.read(path), "layer of other", "Layer of other", 1))
	s.says(2, s.pushArgs(flipped, plain.Host, "plainHTTP: true", ""), "damaged", "quay.io/other/pause")
	s.kk(0, s.pushArgs(path, plain.Host, "plainHTTP: true", "")...)
	plain.Get(t, "other/pause:3.10.2")
}

func TestExportLogsInToARegistry(t *testing.T) {
	s := newExportSite(t)
	own := mirror.StartRegistry(t, mirror.RegistryOptions{Password: "right"})
	own.Push(t, "team/app:1", mirror.Image(t, "app", "amd64"))
	args := func(password string) []string {
		manifest := fmt.Sprintf("kind: Manifest\nspec:\n  images: [%s/team/app:1]\n  registry: {auths: {%[1]q: {username: ops, password: %s}}}", own.Host, password)
		return s.exportArgs("a.tar", "-f", s.cluster, "-m", s.file("m.yaml", manifest), "--image-mirror", own.Host+"="+own.Host)
	}
	s.says(1, args("wrong"), own.Host+" refused the login")
	s.kk(0, args("right")...)
	expect.Contains(t, s.read(s.path("a.tar")), "layer of app on amd64")
}
