package kube

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// serve starts an HTTPS server that demands its own certificate of clients, and returns a kubeconfig for it.
func serve(t *testing.T, made time.Time, handler http.HandlerFunc) string {
	pair, err := pki.New(pki.WithNames(x509.Certificate{IsCA: true}, "127.0.0.1"), nil, made)
	expect.NoError(t, err)
	parsed, err := pair.Parse()
	expect.NoError(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{parsed}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	text := base64.StdEncoding.EncodeToString
	return fmt.Sprintf(`current-context: here
contexts: [{name: here, context: {cluster: c, user: u, namespace: site}}]
clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: u, user: {client-certificate-data: %[2]s, client-key-data: %s}}]
`, server.URL, text(pair.Cert), text(pair.Key))
}

// standInKubectl tells that it was asked. TestWithoutForwarding in test/e2e runs the real one.
const standInKubectl = `cat >/usr/local/bin/kubectl <<'END'
#!/bin/sh
case $* in
*absent*) echo 'Error from server (NotFound): nodes "absent" not found' >&2; exit 1 ;;
*) echo '{"metadata":{"name":"by kubectl"}}' ;;
esac
END
chmod +x /usr/local/bin/kubectl
`

func TestWhatCarriesARequest(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "absent") {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"metadata":{"name":"by the tunnel"}}`)
	}
	plain := serve(t, time.Now(), handler)
	const monthAhead = `printf '#!/bin/sh\nexec /bin/date -d "30 days" "$@"' >/usr/local/bin/date && chmod +x /usr/local/bin/date`
	for _, c := range []struct{ name, kubeconfig, sshd, setup, want string }{
		{"kubeadm's kubeconfig", plain, "", "", "by the tunnel"},
		{"the workstation's clock is behind", serve(t, time.Now().AddDate(0, 0, 30), handler), "", monthAhead, "by the tunnel"},
		{"forwarding is off", plain, "AllowTcpForwarding no", "", "by kubectl"},
		{"a login by a program", strings.Replace(plain, "user: {", "user: {exec: {command: login}, ", 1), "", "", "by kubectl"},
		{"a proxy", strings.Replace(plain, "cluster: {", "cluster: {proxy-url: 'http://proxy.example', ", 1), "", "", "by kubectl"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := fleet.Start(t, 1, sshd.Options{Config: []string{c.sshd}, Files: map[string]string{"config": c.kubeconfig}, Setup: standInKubectl + c.setup}).Runtime().Host("node1")
			expect.NoError(t, h.Connect(t.Context()))
			found, err := List[Node](t.Context(), NewAPI("/mnt/sshd/config").On(h), Nodes.Named("absent"), Nodes.Named("there"))
			expect.NoError(t, err)
			expect.Equal(t, len(found), 1)
			expect.Equal(t, found[0].Metadata.Name, c.want)

			_, err = NewAPI("/absent").On(h).Nodes(t.Context())
			expect.Equal(t, errors.Is(err, action.ErrNotYet), true)
		})
	}
}

func TestTheFailedChecksOfAServerAreNamed(t *testing.T) {
	err := refusalIn(&http.Response{StatusCode: http.StatusInternalServerError, Status: "500 Internal Server Error", Body: io.NopCloser(strings.NewReader("[+]ping ok\n[-]etcd failed: reason withheld\n"))})
	expect.Equal(t, err.Error(), "the server answered 500 Internal Server Error; etcd failed: reason withheld")
}
