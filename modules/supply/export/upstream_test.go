package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

// These were read from each project's release scripts, apart from the table.
func TestLocations(t *testing.T) {
	const gh = "https://github.com/"
	for _, c := range []struct{ name, version, url, checksums, member string }{
		{"kubelet", "v1.34.3", "https://dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubelet", "kubelet.sha256", ""},
		{"ctr", "v2.3.4", gh + "containerd/containerd/releases/download/v2.3.4/containerd-static-2.3.4-linux-arm64.tar.gz", "containerd-static-2.3.4-linux-arm64.tar.gz.sha256sum", "bin/ctr"},
		{"runc", "v1.4.3", gh + "opencontainers/runc/releases/download/v1.4.3/runc.arm64", "runc.sha256sum", ""},
		{"cni/bridge", "v1.9.1", gh + "containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-arm64-v1.9.1.tgz", "cni-plugins-linux-arm64-v1.9.1.tgz.sha256", "bridge"},
		{"etcdutl", "3.6.11-0", gh + "etcd-io/etcd/releases/download/v3.6.11/etcd-v3.6.11-linux-arm64.tar.gz", "SHA256SUMS", "etcd-v3.6.11-linux-arm64/etcdutl"},
		{"helm", "v4.2.4", "https://get.helm.sh/helm-v4.2.4-linux-arm64.tar.gz", "helm-v4.2.4-linux-arm64.tar.gz.sha256sum", "linux-arm64/helm"},
		{"registry", "v3.1.1", gh + "distribution/distribution/releases/download/v3.1.1/registry_3.1.1_linux_arm64.tar.gz", "registry_3.1.1_linux_arm64.tar.gz.sha256", "registry"},
	} {
		got, err := Locate(artifact.Item{Kind: artifact.KindProgram, Name: c.name, Version: c.version, Arch: "arm64"})
		expect.NoError(t, err)
		folder := c.url[:strings.LastIndexByte(c.url, '/')+1]
		expect.Equal(t, got, Location{URL: c.url, Checksums: folder + c.checksums, Member: c.member})
	}
}

func TestEveryNeededFileHasAnUpstream(t *testing.T) {
	stated := config.Component{Version: "v9.9.9"}
	m := &config.Manifest{Components: config.Components{Calico: stated, Flannel: stated, Cilium: stated, DockerRegistry: stated}}
	p, err := Wish{Manifest: m}.Plan(func(string) {})
	expect.NoError(t, err)
	for _, item := range p.Items {
		if _, err := Locate(item); err != nil && item.Kind != artifact.KindImage {
			t.Error(err)
		}
	}
}

func TestVersions(t *testing.T) {
	for release, want := range map[string]string{
		"":         "v1.36.8 3.10.2 v1.14.2 3.6.11-0 ",
		"1.31.999": "v1.31.999 3.10 v1.11.3 3.5.32-0 ",
		"v1.37.3":  "v1.37.3 3.10.2 v1.14.6 3.7.0-0 ",
		"v1.40.0":  "v1.40.0 3.10.2 v1.14.6 3.7.0-0 Kubernetes v1.40.0 is newer than this kk knows; it gets the etcd, CoreDNS and pause of 1.37",
	} {
		var warning string
		v, err := DefaultVersions(release, func(text string) { warning = text })
		expect.NoError(t, err)
		expect.Equal(t, strings.Join([]string{v.Kubernetes, v.Pause, v.CoreDNS, v.Etcd, warning}, " "), want)
	}
	for _, release := range []string{"v1.30.9", "v2.0.0", "1.34"} {
		_, err := DefaultVersions(release, nil)
		expect.Error(t, err, release)
	}
}

func TestKubeKeysManifest(t *testing.T) {
	m, err := config.ParseManifest("m.yaml", []byte(`
kind: Manifest
spec:
  kubernetesDistributions: [{version: v1.33.4}]
  components:
    helm: {version: v3.14.3}
    cni: {version: v1.2.0}
    etcd: {version: v3.5.24}
    docker-registry: {version: "2"}
    containerRuntimes: [{type: containerd, version: 1.7.13}]
  images: [docker.io/kubesphere/kube-proxy:v1.33.4, registry.cn-beijing.aliyuncs.com/kubesphereio/pause:3.9, nginx]`))
	expect.NoError(t, err)
	var warnings string
	p, err := Wish{Manifest: m}.Plan(func(text string) { warnings += text + "\n" })
	expect.NoError(t, err)
	v := p.Versions[0]
	expect.Equal(t, fmt.Sprintln(v.CNI, v.Etcd, v.Helm, v.Registry, v.Containerd, p.Extras),
		fmt.Sprintln("v1.2.0", "3.5.24-0", defaults.Helm, defaults.Registry, defaults.Containerd, []string{"docker.io/library/nginx:latest"}))
	expect.Contains(t, warnings, "helm.version is v3.14.3", "is 1.7.13", "docker-registry.version is 2", "kubesphereio/pause:3.9")
}

func TestFindChecksum(t *testing.T) {
	a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
	for text, want := range map[string]string{
		a:                           a,
		strings.ToUpper(a) + "\r\n": a,
		a + " *dist/runc.arm64\n":   a,
		"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n" + a + "  runc.amd64\n" + b + "  runc.arm64\n": b,
		a + "  runc.arm64.asc\n": "",
		"<html>Not found</html>": "",
	} {
		got, found := findChecksum(text, "runc.arm64")
		expect.Equal(t, got, want)
		expect.Equal(t, found, want != "")
	}
}

func TestChooseVersion(t *testing.T) {
	published := []string{"1.2.0", "2.0.0-rc.1", "v1.10.0", "1.3.0_build", "sha256-0.sig"}
	for wanted, want := range map[string]string{"": "v1.10.0", "1.10.0": "v1.10.0", "~1.3": "1.3.0_build", "2.0.0-rc.1": "2.0.0-rc.1"} {
		i, err := chooseVersion(published, wanted)
		expect.NoError(t, err)
		expect.Equal(t, published[i], want)
	}
	_, err := chooseVersion(published, "3.0.0")
	expect.Error(t, err, "no version 3.0.0", "1.2.0")
}

func TestMirrors(t *testing.T) {
	const file, private = "https://dl.k8s.io/release/x?y=1", "https://user:pw@git.example.test/a.yaml"
	for _, c := range []struct {
		files, images []string
		zone, want    string
	}{
		{want: file + " " + private + " quay.io/a/b r.example.test/c"},
		{zone: "cn", want: "https://files.m.daocloud.io/dl.k8s.io/release/x?y=1 " + private + " m.daocloud.io/quay.io/a/b r.example.test/c"},
		{[]string{"https://m.test/all/"}, []string{"r.example.test"}, "cn",
			"https://m.test/all/dl.k8s.io/release/x?y=1 https://m.test/all/git.example.test/a.yaml r.example.test/quay.io/a/b r.example.test/c"},
		{[]string{"dl.k8s.io=https://m.test/k8s"}, []string{"quay.io=https://m.test/quay"}, "",
			"https://m.test/k8s/release/x?y=1 " + private + " m.test/quay/a/b r.example.test/c"},
	} {
		m, err := ParseMirrors(c.files, c.images, c.zone)
		expect.NoError(t, err)
		expect.Equal(t, strings.Join([]string{m.file(file), m.file(private), m.repository("quay.io/a/b"), m.repository("r.example.test/c")}, " "), c.want)
	}
	_, err := ParseMirrors([]string{"m.test"}, nil, "")
	expect.Error(t, err, "[HOST=]URL")
	_, err = ParseMirrors(nil, []string{"http://m.test"}, "")
	expect.Error(t, err, "plainHTTP")
}

func TestMentions(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	found, err := mentionsIn([]byte(`
kind: Deployment
metadata: {annotations: {was: example.test/old:1}}
spec:
  initContainers: [{image: "localhost:5000/init:1", imagePullPolicy: Always}]
  containers:
  - image: quay.io/op/operator:v1` + digest + `
    args: [--reloader=quay.io/op/reloader:v1, --sidecar-image=team/sidecar:2, --listen=localhost:8080, https://example.test/a:b]
    env: [{name: RELATED_IMAGE_DB, value: "postgres:17"}, {name: DB, value: "db:5432"}]
---
kind: ConfigMap
data:
  helperPod.yaml: |
    spec:
      containers:
      - image: busybox
  config.json: '{"agentImage": "team/agent:3"}'
---
kind: Prometheus
spec: {image: "quay.io/prometheus/prometheus:v3"}
---
kind: CustomResourceDefinition
spec: {description: "such as example.test/sample:1"}
`))
	expect.NoError(t, err)
	expect.Equal(t, strings.ReplaceAll(fmt.Sprint(found), "} {", "\n"), `[{localhost:5000/init:1 false true
quay.io/op/operator:v1`+digest+` false false
quay.io/op/reloader:v1 true false
docker.io/team/sidecar:2 true false
docker.io/library/postgres:17 true false
docker.io/library/busybox:latest false true
docker.io/team/agent:3 true false
quay.io/prometheus/prometheus:v3 true false}]`)
}
