//go:build e2efull

package e2e

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

const issuerURL = "https://10.77.0.1:8443"

// startIssuer serves OpenID's discovery, and returns its certificate and a token for alice of the group operators.
func startIssuer(t *testing.T) (certificate, token string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	expect.NoError(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/keys" {
			fmt.Fprintf(w, `{"keys":[{"kty":"RSA","alg":"RS256","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
		} else {
			fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":"%[1]s/keys"}`, issuerURL)
		}
	}))
	pair, err := pki.New(pki.WithNames(x509.Certificate{}, "10.77.0.1"), nil, time.Now())
	expect.NoError(t, err)
	parsed, err := pair.Parse()
	expect.NoError(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{parsed}}
	server.StartTLS()
	t.Cleanup(server.Close)
	harness.Forward(t, "10.77.0.1:8443", func() (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) })

	claims := fmt.Appendf(nil, `{"iss":%q,"aud":"kubernetes","sub":"alice","groups":["operators"],"exp":%d}`, issuerURL, time.Now().Add(3*time.Hour).Unix())
	token = encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(token))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	expect.NoError(t, err)
	return string(pair.Cert), token + "." + encode(signature)
}

// production is examples/production on the lab's hosts.
type production struct {
	*harness.Lab
	spec []byte
	file string
}

var planes = []string{"node1", "node2", "node3"}

func upProduction(t *testing.T) (p production) {
	p.Lab = harness.Up(t, 4)
	shutDownQuickly(t, p.Lab)
	dir := filepath.Dir(p.File(t, "anchor", ""))
	expect.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(harness.Root(), "examples/production"))))
	text, err := os.ReadFile(filepath.Join(dir, "cluster.yaml"))
	expect.NoError(t, err)
	var example struct{ Spec map[string]yaml.Node }
	expect.NoError(t, yaml.Unmarshal(text, &example))
	delete(example.Spec, "hosts")
	delete(example.Spec, "ssh")
	p.spec, err = yaml.Marshal(example.Spec)
	expect.NoError(t, err)
	p.file = p.with(t, "")
	return p
}

// with writes the example for the lab's addresses, and with an edit.
func (p production) with(t *testing.T, edit string) string {
	var over yaml.Node
	expect.NoError(t, yaml.Unmarshal([]byte("roleGroups: {worker: [node3, node4]}\nloadBalancer: {addresses: [10.77.0.100/32]}\n"+edit), &over))
	spec, err := kube.Merge(p.spec, over.Content[0])
	expect.NoError(t, err)
	return p.Config(t, string(spec))
}

func (p production) edit(t *testing.T, name, old, new string) {
	path := filepath.Join(filepath.Dir(p.file), name)
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	expect.Contains(t, string(text), old)
	p.File(t, name, strings.Replace(string(text), old, new, 1))
}

// watchSecret reads a Secret from whichever API server answers. One that answers and cannot decrypt it fails the test.
func (p production) watchSecret(t *testing.T) func() harness.Gaps {
	return harness.Watch(t, func() (last error) {
		var answered bool
		for _, master := range planes {
			last = p.AnyAPIServer("GET", "/api/v1/namespaces/default/secrets/site", "", master)
			if answered = answered || last == nil; last != nil && strings.HasPrefix(last.Error(), "500") {
				t.Errorf("%s cannot read the Secret: %v", master, last)
			}
		}
		if answered {
			return nil
		}
		return last
	})
}

func TestProduction(t *testing.T) {
	p := upProduction(t)
	certificate, token := startIssuer(t)
	p.edit(t, "authentication.yaml", "url: https://login.example.com", fmt.Sprintf("url: %s\n    certificateAuthority: %q", issuerURL, certificate))
	identity, err := age.GenerateHybridIdentity()
	expect.NoError(t, err)
	saved := filepath.Join(t.TempDir(), "backup.age")
	var firstKey string

	stage(t, "it is built from nothing, and passes the audit", func(t *testing.T) {
		p.Create(t, p.file, "--strict")
		p.Create(t, p.file).Unchanged(t)
		expect.Equal(t, audit(t, p.Lab, p.file, cis.Fail, cis.Warn), "")
		p.Kubectl(t, "create", "secret", "generic", "site", "--from-literal=text="+secretText)
		firstKey = storedSecret(t, p.Lab)
		expect.Contains(t, firstKey, "kk-000001")
		p.Apply(t, fmt.Sprintf(harness.TwoReplicas, 1)+"---\n"+balancedService("web", 80))
		answersAt(t, p.Lab, "10.77.0.100")
		serves(t, p.Lab, p.Hosts()...)
		p.SSH(t, "node4", "ls /data/kubelet/pods/*/volumes")
		p.KK(t, "etcd", "backup", "-f", p.file, "-o", saved, "--encrypt-to", identity.Recipient().String())
	})
	stage(t, "the issuer's token works on each API server", func(t *testing.T) {
		for _, master := range planes {
			p.SSH(t, master, "kubectl --kubeconfig /dev/null --cache-dir /run/test-cache --certificate-authority /etc/kubernetes/pki/ca.crt --server https://127.0.0.1:6443 --token "+token+" get pods")
		}
	})
	stage(t, "a file that does not work is taken back, and one that does takes effect", func(t *testing.T) {
		p.edit(t, "event-limits.yaml", "type: Namespace", "type: Nonsense")
		p.TryKK(t, "create", "cluster", "-f", p.file).Expect(t, 1, "Nonsense", "back on its old settings")
		for _, master := range planes {
			p.SSH(t, master, "grep -q Namespace /etc/kubernetes/site/event-limits.yaml")
		}
		p.edit(t, "event-limits.yaml", "type: Nonsense", "type: Namespace")
		p.edit(t, "audit.yaml", "- level: Metadata", "- {level: Request, resources: [{resources: [configmaps]}]}\n- level: Metadata")
		p.Create(t, p.file)
		for _, master := range planes {
			p.SSH(t, master, "kubectl create configmap seen-$(hostname) --from-literal=a=in-the-body && grep -q in-the-body /var/log/kubernetes/audit/audit.log")
		}
	})
	stage(t, "the key is rotated, by a run that is killed and one that goes on", func(t *testing.T) {
		reads, rotate := p.watchSecret(t), []string{"secrets", "rotate-key", "-f", p.file}
		p.Interrupt(t, rotate, "node2", "grep -m 1 secretbox /etc/kubernetes/kubekeel-keys/encryption.yaml | grep -q kk-000002", func() {})
		p.KK(t, rotate...)
		t.Logf("reads: %s", reads())
		expect.Contains(t, storedSecret(t, p.Lab), "kk-000002")
		expect.Lacks(t, p.SSH(t, "node3", "cat /etc/kubernetes/kubekeel-keys/encryption.yaml"), "kk-000001")
	})
	stage(t, "patch night is killed, stops at a host that does not return, and goes on", func(t *testing.T) {
		p.KK(t, "reboot", "-f", p.file, "--if-needed").Unchanged(t)
		patch := p.File(t, "note.yaml", "{apiVersion: kubekeel/v1, kind: Pipeline, metadata: {name: p}, spec: {modules: [{name: m, tasks: [{name: t, command: echo patched >>/root/patches; touch /run/reboot-required}]}]}}")
		reboot, before := []string{"reboot", "-f", p.file, "--run", patch, "--if-needed", "--boot-timeout=60s"}, bootIDs(t, p.Lab)
		writes, stop := startWriting(t, p.Lab, planes...), powerOn(p.Lab, 1, planes...)
		p.Interrupt(t, reboot, "node3", "! (echo >/dev/tcp/10.77.0.12/22) 2>/dev/null", func() {})
		harness.Eventually(t, "node2 to be back", func() error {
			_, err := p.TrySSH("node2", "test ! -e /run/reboot-required")
			return err
		})
		run := p.TryKK(t, reboot...)
		stop()
		run.Expect(t, 1, "waited 1m0s for node4")
		p.Do(t, "start", "node4")
		between := bootIDs(t, p.Lab)
		p.KK(t, reboot...)
		t.Logf("writes: %s", writes())
		for i, id := range bootIDs(t, p.Lab) {
			expect.Equal(t, id != before[i] && id == between[i], true)
			expect.Equal(t, p.SSH(t, p.Hosts()[i], "cat /root/patches"), "patched")
		}
		expect.Equal(t, p.Kubectl(t, "get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name"), "")
		expect.Equal(t, audit(t, p.Lab, p.file, cis.Fail, cis.Warn), "")
	})
	stage(t, "the CAs are replaced under a running API, by a run that is killed and one that goes on", func(t *testing.T) {
		rotate := []string{"certs", "rotate-ca", "-f", p.file}
		seen := replacesCAs(t, p.Lab, p.file, "/etc/ssl/etcd/ssl/ca.pem", planes, func() {
			p.Interrupt(t, rotate, "node2", "test -d /etc/kubernetes/next-ca/previous-reissue", func() {})
			p.TryKK(t, "create", "cluster", "-f", p.file).Expect(t, 4, "kk certs rotate-ca")
			p.KK(t, rotate...)
		})
		expect.Equal(t, seen.Failures*20 < seen.Successes, true)
		serves(t, p.Lab, p.Hosts()...)
		answersAt(t, p.Lab, "10.77.0.100")
		for _, e := range p.Create(t, p.file).Changes() {
			// In namespaces no timer starts at boot.
			expect.Contains(t, e.Diff, ".timer")
		}
	})
	stage(t, "the backup from before both rotations is restored", func(t *testing.T) {
		restore := []string{"etcd", "restore", "-f", p.file, saved, "-a", harness.Artifact(t)}
		p.TryKK(t, restore...).Expect(t, 2, "is encrypted")
		p.KK(t, append(restore, "--identity", p.File(t, "identity.txt", identity.String()))...)
		expect.Equal(t, storedSecret(t, p.Lab), firstKey)
		readsSecret(t, p.Lab)
		isHealthy(t, p.Lab, p.file, 3)
		expect.Equal(t, audit(t, p.Lab, p.file, cis.Fail, cis.Warn), "")
	})
	stage(t, "turning encryption off decrypts first", func(t *testing.T) {
		file, reads := p.with(t, "kubernetes: {encryptSecrets: false}"), p.watchSecret(t)
		p.TryKK(t, "create", "cluster", "-f", file, "--skip", "encryption-keys").Expect(t, 2, "keeps the Secrets readable")
		p.Create(t, file)
		t.Logf("reads: %s", reads())
		expect.Equal(t, storedSecret(t, p.Lab), secretText)
		p.SSH(t, "node2", "test ! -e /etc/kubernetes/kubekeel-keys/encryption.yaml")
	})
}

// replacesCAs checks a rotation, and returns what a pod from before it has seen of the API.
func replacesCAs(t *testing.T, l *harness.Lab, file, etcdCA string, masters []string, rotate func()) harness.Gaps {
	cas := func() (texts []string) {
		for _, path := range []string{"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/pki/front-proxy-ca.crt", etcdCA} {
			texts = append(texts, l.SSH(t, masters[len(masters)-1], "cat "+path))
		}
		return texts
	}
	old, oldCAs := kubeconfigOf(t, l, file), cas()
	answers := watchAsPod(t, oldCAs[0], l.Kubectl(t, "create", "token", "default", "--duration=2h"), masters)
	rotate()
	seen := answers()
	t.Logf("a client with the old CA and a token: %s", seen)
	for i, text := range cas() {
		expect.Lacks(t, text, oldCAs[i])
		expect.Equal(t, strings.Count(text, "BEGIN"), 1)
	}
	_, err := as(l, old, "get nodes")
	expect.Error(t, err, "logged in")
	_, err = as(l, kubeconfigOf(t, l, file, "--user", "bob"), "auth whoami")
	expect.NoError(t, err)
	return seen
}

// TestRotateCAWithOneMaster has kubeadm's etcd, and kubeadm then works with the new CAs.
func TestRotateCAWithOneMaster(t *testing.T) {
	l := harness.Up(t, 3)
	file := l.Config(t, roles("kubeadm", "node1", "node1", "node2"), "--nodes", "2")
	l.Create(t, file)
	seen := replacesCAs(t, l, file, "/etc/kubernetes/pki/etcd/ca.crt", planes[:1], func() { l.KK(t, "certs", "rotate-ca", "-f", file) })
	expect.Equal(t, seen.Successes > 0, true)
	l.Create(t, file).Unchanged(t)
	file = l.Config(t, roles("kubeadm", "node1, node3", "node1, node3", "node2"))
	l.KK(t, "add", "nodes", "-f", file, "-a", harness.Artifact(t))
	isHealthy(t, l, file, 2)
	serves(t, l, l.Hosts()...)
}

// watchAsPod asks the API as a pod would that started before a rotation: with the CA of that day, and a token.
func watchAsPod(t *testing.T, ca, token string, masters []string) func() harness.Gaps {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DialContext: harness.Dial, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	return harness.Watch(t, func() (err error) {
		for _, master := range masters {
			request, _ := http.NewRequest(http.MethodGet, "https://"+harness.Address(master)+":6443/readyz", nil)
			request.Header.Set("Authorization", "Bearer "+token)
			var answer *http.Response
			if answer, err = client.Do(request); err != nil {
				continue
			}
			if _ = answer.Body.Close(); answer.StatusCode == http.StatusOK {
				return nil
			}
			err = errors.New(answer.Status)
		}
		return err
	})
}
