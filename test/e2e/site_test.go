//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/mirror"
)

// audit runs kk audit, and returns the controls with a verdict.
func audit(t *testing.T, l *harness.Lab, file string, verdicts ...cis.Verdict) (found string) {
	t.Helper()
	run := l.TryKK(t, "audit", "-f", file)
	var r cis.Report
	expect.NoError(t, json.Unmarshal([]byte(run.Stdout), &r))
	run.Expect(t, min(1, r.Count(cis.Fail)), "kubelet")
	for _, c := range r.Controls {
		if slices.Contains(verdicts, c.Verdict) {
			found += fmt.Sprintln(c.ID, c.Findings)
		}
	}
	return found
}

const secretText = "in-the-clear"

// storedSecret returns how etcd holds the Secret default/site: the name of its key, or its text.
func storedSecret(t *testing.T, l *harness.Lab) string {
	t.Helper()
	return l.SSH(t, "node1", `cd /etc/ssl/etcd/ssl && etcdctl --cacert ca.pem --cert admin-node1.pem --key admin-node1-key.pem --endpoints https://10.77.0.11:2379 \
		get /registry/secrets/default/site | grep -aoE '`+secretText+`|k8s:enc:secretbox:v1:[^:]*'`)
}

func readsSecret(t *testing.T, l *harness.Lab) {
	t.Helper()
	expect.Equal(t, l.Kubectl(t, "get", "secret", "site", "-o", "go-template={{base64decode .data.text}}"), secretText)
}

// as runs kubectl on a node with a kubeconfig.
func as(l *harness.Lab, kubeconfig, args string) (string, error) {
	return l.TryRead("node1", kubeconfig, "cat >/run/test.conf && kubectl --kubeconfig /run/test.conf --cache-dir /run/test-cache "+args)
}

func kubeconfigOf(t *testing.T, l *harness.Lab, file string, flags ...string) string {
	t.Helper()
	var made struct{ Kubeconfig string }
	expect.NoError(t, json.Unmarshal([]byte(l.KK(t, append([]string{"kubeconfig", "-f", file}, flags...)...).Stdout), &made))
	return made.Kubeconfig
}

// layered returns an image of these layers, and a small one on top.
func layered(t *testing.T, layers ...v1.Layer) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"})
	expect.NoError(t, err)
	top, err := random.Layer(100, types.DockerLayer)
	expect.NoError(t, err)
	image, err = mutate.AppendLayers(image, append(layers, top)...)
	expect.NoError(t, err)
	return image
}

// withImages begins a script that handles images as kk does.
var withImages = "set -- /run/containerd/containerd.sock\n" + containerd.Images + "\n"

func pinned(t *testing.T, l *harness.Lab, node string) string {
	return l.SSH(t, node, `ctr -n k8s.io images ls -q 'labels."io.cri-containerd.pinned"==pinned'`)
}

// TestSite takes a plain cluster to a regulated one, and through the jobs that need no third control plane.
func TestSite(t *testing.T) {
	l := harness.Up(t, 3)
	registry := mirror.StartRegistry(t, mirror.RegistryOptions{PlainHTTP: true})
	harness.Forward(t, "10.77.0.1:5000", func() (net.Conn, error) { return net.Dial("tcp", registry.Host) })
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry.Host}))
	defer proxy.Close()
	harness.Forward(t, "10.77.0.1:3128", func() (net.Conn, error) { return net.Dial("tcp", proxy.Listener.Addr().String()) })
	const kept = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}\n"
	l.File(t, "site/all.yaml", kept+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: data}}")
	fileWith := func(workers, more string) string {
		return l.Config(t, roles("kubekey", "node1", "node1", workers)+more+`
system: {proxy: {http: "http://ops:pr0xy-password@10.77.0.1:3128", https: "http://10.77.0.1:3128"}}
registry: {auths: {"10.77.0.1:5000": {plainHTTP: true}, images.example.com: {plainHTTP: true}}}
addons: [{name: site, prune: true, sources: {yaml: {path: [site]}}}]`, "--nodes", fmt.Sprint(2+strings.Count(workers, ",")))
	}
	file := fileWith("node2", "")
	expect.Lacks(t, l.Create(t, file).Stdout, "pr0xy-password")
	l.Kubectl(t, "create", "secret", "generic", "site", "--from-literal=text="+secretText)
	base, err := random.Layer(4<<20, types.DockerLayer)
	expect.NoError(t, err)

	stage(t, "its keys and ports are guarded", func(t *testing.T) { guardsItsKeys(t, l) })
	stage(t, "images are pulled through the proxy", func(t *testing.T) {
		registry.Push(t, "far/away:1", layered(t))
		l.SSH(t, "node2", "crictl pull images.example.com/far/away:1")
		expect.Lacks(t, apiServerCommand(t, l, "node1"), "3128")
	})
	stage(t, "a drop of images sends only what is new", func(t *testing.T) {
		var bundles []string
		for _, tag := range []string{"1", "2"} {
			registry.Push(t, "app:"+tag, layered(t, base))
			path := filepath.Join(t.TempDir(), "images.tar")
			export := []string{"artifact", "export", "--images-only", "-f", file, "--image", "site.test/app:" + tag + "=10.77.0.1:5000/app:" + tag, "-o", path}
			if bundles != nil {
				export = append(export, "--base", bundles[1])
			}
			l.KK(t, export...)
			bundles = append(bundles, "-a", path)
		}
		load := []string{"artifact", "images", "load", "-f", file}
		l.KK(t, append(load, bundles[:2]...)...).Expect(t, 0, "site.test/app:1, sending 4.0 MiB")
		expect.Lacks(t, l.KK(t, append(load, bundles...)...).Stdout, "MiB")
		l.KK(t, append(load, bundles...)...).Unchanged(t)
		l.KK(t, "artifact", "images", "unpin", "-f", file, "site.test/app:1")
		expect.Contains(t, pinned(t, l, "node2"), "site.test/app:2")
		expect.Lacks(t, pinned(t, l, "node2"), "site.test/app:1")

		saved := filepath.Join(t.TempDir(), "saved.tar")
		expect.NoError(t, tarball.WriteToFile(saved, name.MustParseReference("site.test/saved:1"), layered(t, base)))
		l.KK(t, append(load, "-a", saved, "--hosts", "control-plane")...)
		expect.Contains(t, pinned(t, l, "node1"), "site.test/saved:1")
		l.SSH(t, "node1", "ctr -n k8s.io images tag "+harness.Busybox+" site.test/oci:1")
		exported, err := harness.Command("ssh", "node1", withImages+"images export - site.test/oci:1").Output()
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(saved, exported, 0o600))
		l.KK(t, append(load, "-a", saved, "--hosts", "worker")...)
	})
	stage(t, "a busy node exports an image whole", func(t *testing.T) {
		// Through containerd's transfer service, about one of these in ten is short.
		sums := l.SSH(t, "node1", withImages+`for worker in 1 2 3 4; do
			for try in $(seq 25); do images export - site.test/oci:1 | sha256sum; done &
		done | sort | uniq -c | awk '{ print $1 }'`)
		expect.Equal(t, sums, "100")
	})
	stage(t, "what leaves an add-on is deleted, unless it holds data", func(t *testing.T) {
		l.File(t, "site/all.yaml", kept)
		l.Create(t, file).Expect(t, 0, "delete ConfigMap default/dropped", "Namespace data has left the add-on, and stays")
		expect.Equal(t, l.Kubectl(t, "get", "configmap/kept", "configmap/dropped", "namespace/data", "--ignore-not-found", "-o", "name"), "configmap/kept\nnamespace/data")
	})
	stage(t, "people get kubeconfigs, from an empty work directory", func(t *testing.T) {
		expect.NoError(t, os.RemoveAll(l.WorkDir))
		_, err := as(l, kubeconfigOf(t, l, file), "get nodes")
		expect.NoError(t, err)
		alice := kubeconfigOf(t, l, file, "--user", "alice", "--group", "operators", "--ttl", "1h")
		said, err := as(l, alice, "auth whoami")
		expect.NoError(t, err)
		expect.Contains(t, said, "alice", "operators")
		_, err = as(l, alice, "get nodes")
		expect.Error(t, err, "Forbidden")
		l.TryKK(t, "kubeconfig", "-f", file, "-o", file).Expect(t, 2, "will not replace it")
	})
	stage(t, "the profile comes to a running cluster", func(t *testing.T) {
		expect.Contains(t, audit(t, l, file, cis.Fail), "1.2.5 ", "1.1.12 ", "4.1.9 ")
		expect.Equal(t, storedSecret(t, l), secretText)
		file = fileWith("node2", "kubernetes: {profile: cis}")
		l.Create(t, file, "--dry-run")
		l.Create(t, file)
		expect.Equal(t, audit(t, l, file, cis.Fail, cis.Warn), "")
		expect.Contains(t, storedSecret(t, l), "k8s:enc:secretbox:v1:kk-000001")
		expect.Equal(t, l.SSH(t, "node1", "stat -c %a /etc/kubernetes/kubekeel-keys/encryption.yaml /etc/containerd/proxy.env"), "600\n600")
		readsSecret(t, l)
		l.Create(t, file).Unchanged(t)
	})
	stage(t, "a later node gets the profile, and the images for its role", func(t *testing.T) {
		file = fileWith("node2, node3", "kubernetes: {profile: cis}")
		l.KK(t, "add", "nodes", "-f", file, "-a", harness.Artifact(t))
		expect.Equal(t, audit(t, l, file, cis.Fail, cis.Warn), "")
		expect.Contains(t, pinned(t, l, "node3"), "site.test/app:2", "site.test/oci:1")
		expect.Lacks(t, pinned(t, l, "node3"), "site.test/app:1", "site.test/saved:1")
		l.Kubectl(t, "run", "loaded", "--image=site.test/oci:1", `--overrides={"spec":{"nodeName":"node3"}}`, "--", "sleep", "1d")
		l.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=1m", "pod/loaded")
		serves(t, l, "node1", "node2", "node3")
		l.Create(t, file).Unchanged(t)
	})
	stage(t, "a kubelet gets a serving certificate only for itself", func(t *testing.T) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		expect.NoError(t, err)
		for request, address := range map[string]string{"own": "10.77.0.13", "others": "10.77.0.11"} {
			der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
				Subject: pkix.Name{CommonName: "system:node:node3", Organization: []string{"system:nodes"}}, DNSNames: []string{"node3"}, IPAddresses: []net.IP{net.ParseIP(address)},
			}, key)
			expect.NoError(t, err)
			_, err = l.TryRead("node1", fmt.Sprintf(`{"apiVersion":"certificates.k8s.io/v1","kind":"CertificateSigningRequest","metadata":{"name":%q},
				"spec":{"signerName":"kubernetes.io/kubelet-serving","usages":["digital signature","server auth"],"request":%q}}`,
				request, base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))),
				"kubectl --as system:node:node3 --as-group system:nodes --cache-dir /run/test-cache create --validate=false -f -")
			expect.NoError(t, err)
		}
		l.SSH(t, "node1", "systemctl is-active kubekeel-serving-certs.timer && systemctl start kubekeel-serving-certs")
		expect.Equal(t, l.Kubectl(t, "get", "csr", "own", "others", "-o", "jsonpath={range .items[*]}{.metadata.name}={.status.conditions[*].type};{end}"), "own=Approved;others=;")
	})
}
