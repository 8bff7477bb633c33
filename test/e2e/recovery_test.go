//go:build e2efull

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// mustListAgain checks that a watcher that had seen a lost write is told so.
func mustListAgain(t *testing.T, l *harness.Lab, seen string) {
	t.Helper()
	expect.Contains(t, l.Kubectl(t, "get", "--raw", "/api/v1/namespaces/default/configmaps?watch=1&timeoutSeconds=3&resourceVersion="+seen), `"code":410`)
}

// The worker's kube-proxy outlives both restores, and must not be ahead of the second.
func TestRestoreTwice(t *testing.T) {
	l := harness.Up(t, 2)
	file, saved := l.Config(t, roles("kubekey", "node1", "node1", "node2")), filepath.Join(t.TempDir(), "backup")
	l.Create(t, file)
	l.KK(t, "etcd", "backup", "-f", file, "-o", saved)
	restore := []string{"etcd", "restore", "-f", file, saved, "-a", harness.Artifact(t)}
	l.KK(t, restore...)
	l.SSH(t, "node1", `printf '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"busy-%d"}}\n' $(seq 1000) |
		kubectl --kubeconfig /etc/kubernetes/admin.conf create -f -`)
	seen := l.Kubectl(t, "create", "service", "clusterip", "lost", "--tcp=80", "-o", "jsonpath={.metadata.resourceVersion}")

	l.KK(t, restore...)
	l.Pod(t, "client", "node2")
	l.Pod(t, "server", "node1")
	l.Kubectl(t, "expose", "pod", "server", "--port=80", "--target-port=8080")
	l.Fetches(t, "client", "http://server.default.svc.cluster.local", "server")
	mustListAgain(t, l, seen)
}

func TestRestoreOntoWipedHosts(t *testing.T) {
	eachEtcd(t, func(t *testing.T, etcdType string) {
		l := harness.Up(t, 4)
		all := []string{"node1", "node2", "node3", "node4"}
		file, saved := l.Config(t, roles(etcdType, three, three, "node4")), filepath.Join(t.TempDir(), "backup")
		l.Create(t, file)
		l.Pod(t, "old", "node4")
		l.Kubectl(t, "label", "node", "node4", "mine=kept")
		l.Kubectl(t, "create", "secret", "generic", "before", "--from-literal=word=kept")
		l.KK(t, "etcd", "backup", "-f", file, "-o", saved)
		info, err := os.Stat(saved)
		expect.NoError(t, err)
		expect.Equal(t, info.Mode().Perm(), 0o600)
		seen := l.Kubectl(t, "create", "configmap", "after", "-o", "jsonpath={.metadata.resourceVersion}")
		kubeconfig := l.SSH(t, "node1", "cat /etc/kubernetes/admin.conf")

		for _, node := range all {
			l.Do(t, "reimage", node)
		}
		expect.NoError(t, os.RemoveAll(l.WorkDir))
		l.KK(t, "etcd", "restore", "-f", file, saved, "-a", harness.Artifact(t))

		expect.NoError(t, l.Ready(all...))
		expect.Equal(t, l.Kubectl(t, "get", "secret", "before", "-o", "jsonpath={.data.word}"), "a2VwdA==")
		expect.Equal(t, l.Kubectl(t, "get", "configmap", "after", "--ignore-not-found"), "")
		expect.Equal(t, l.Kubectl(t, "get", "nodes", "-l", "mine=kept", "-o", "name"), "node/node4")
		l.Fetches(t, "old", "http://localhost:8080", "old")
		mustListAgain(t, l, seen)
		_, err = l.TryRead("node2", kubeconfig, "kubectl --kubeconfig <(cat) get nodes")
		expect.NoError(t, err)
		isHealthy(t, l, file, 3)
		serves(t, l, all...)
		l.Create(t, file).Unchanged(t)
	})
}

func certificates(t *testing.T, l *harness.Lab, file string) []certs.Certificate {
	var list struct{ Certificates []certs.Certificate }
	expect.NoError(t, json.Unmarshal([]byte(l.KK(t, "certs", "check-expiration", "-f", file).Stdout), &list))
	return slices.DeleteFunc(list.Certificates, func(c certs.Certificate) bool { return c.CA || c.Cosmetic() })
}

var embeddedCertificate = regexp.MustCompile(`client-certificate-data: (\S+)`)

// shorten has the cluster's own CAs sign certificates again, to end at a given time. The lab cannot move the clock.
func shorten(t *testing.T, l *harness.Lab, list []certs.Certificate, end time.Time) {
	authorities := map[string]tls.Certificate{}
	for pair := range strings.SplitSeq(l.SSH(t, "node1", `cd /etc/kubernetes/pki; for ca in ca front-proxy-ca etcd/ca; do cat $ca.crt $ca.key; echo +++; done 2>/dev/null; cat /etc/ssl/etcd/ssl/ca{,-key}.pem 2>/dev/null; true`), "+++") {
		if ca, err := tls.X509KeyPair([]byte(pair), []byte(pair)); err == nil {
			authorities[ca.Leaf.Subject.CommonName] = ca
		}
	}
	resign := func(text []byte) []byte {
		block, rest := pem.Decode(text)
		cert, err := x509.ParseCertificate(block.Bytes)
		expect.NoError(t, err)
		ca := authorities[cert.Issuer.CommonName]
		cert.NotAfter = end
		block.Bytes, err = x509.CreateCertificate(rand.Reader, cert, ca.Leaf, cert.PublicKey, ca.PrivateKey)
		expect.NoError(t, err)
		return append(pem.EncodeToMemory(block), rest...)
	}
	for _, c := range list {
		text := l.SSH(t, c.Host, "cat "+c.Path) + "\n"
		if m := embeddedCertificate.FindStringSubmatch(text); m != nil {
			old, err := base64.StdEncoding.DecodeString(m[1])
			expect.NoError(t, err)
			text = strings.Replace(text, m[1], base64.StdEncoding.EncodeToString(resign(old)), 1)
		} else {
			text = string(resign([]byte(text)))
		}
		_, err := l.TryRead(c.Host, text, "cat >"+c.Path+" && sync")
		expect.NoError(t, err)
	}
}

func TestRenewAfterExpiry(t *testing.T) {
	eachEtcd(t, func(t *testing.T, etcdType string) {
		l := harness.Up(t, 3)
		all := []string{"node1", "node2", "node3"}
		file := l.Config(t, roles(etcdType, "node1, node2", "node1, node2", "node3")+"kubernetes: {autoRenewCerts: true}")
		for _, node := range all {
			// The lab starts no timer at boot. Now it will start kk's, and none of Debian's.
			l.SSH(t, node, "rm -r /etc/systemd/system/timers.target{,.wants}")
		}
		l.Create(t, file)
		list := certificates(t, l, file)
		expect.Contains(t, fmt.Sprint(list), "apiserver.crt", "admin.conf", "etcd", "node3 /var/lib/kubelet/pki/kubelet-client-current.pem")

		stage(t, "the timer renews only near the end", func(t *testing.T) {
			const renew = "systemctl is-active k8s-certs-renew.timer && systemctl start k8s-certs-renew && journalctl -qo cat -u k8s-certs-renew"
			expect.Contains(t, l.SSH(t, "node2", renew), "nothing to renew")
			api := func() []certs.Certificate {
				return slices.DeleteFunc(certificates(t, l, file), func(c certs.Certificate) bool { return c.Host != "node2" || path.Base(c.Path) != "apiserver.crt" })
			}
			shorten(t, l, api(), time.Now().Add(10*24*time.Hour))
			expect.Equal(t, api()[0].DaysLeft, 9)
			l.SSH(t, "node2", renew)
			expect.Equal(t, api()[0].DaysLeft, 364)
			isHealthy(t, l, file, 2)
		})

		stage(t, "all expire, and renewal brings the cluster back", func(t *testing.T) {
			for _, node := range all {
				l.SSH(t, node, "systemctl stop kubelet") // or it would replace its own
			}
			shorten(t, l, list, time.Now())
			for _, node := range all {
				l.Do(t, "stop", node)
				l.Do(t, "start", node)
			}
			for _, c := range certificates(t, l, file) {
				expect.Equal(t, c.Expired, true)
			}
			expect.Error(t, l.Ready(all...))
			expect.Contains(t, strings.Join(health(t, l, file).Problems, "\n"), "has expired; run kk certs renew")

			l.KK(t, "certs", "renew", "-f", file, "--dry-run").Expect(t, 0, "admin.conf: until")
			l.KK(t, "certs", "renew", "-f", file)
			for _, c := range certificates(t, l, file) {
				expect.Equal(t, c.DaysLeft >= 364, true)
			}
			expect.NoError(t, l.AnyAPIServer("GET", "/api/v1/nodes", "", "node1"))
			isHealthy(t, l, file, 2)
			serves(t, l, all...)
			l.Create(t, file).Unchanged(t)
		})
	})
}
