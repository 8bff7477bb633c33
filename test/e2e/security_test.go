//go:build e2e

package e2e

import (
	"crypto/tls"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// guardsItsKeys checks what docs/security.md says of a cluster whose control plane and etcd are on node1, before any backup.
func guardsItsKeys(t *testing.T, l *harness.Lab) {
	t.Helper()
	// A line of each key stands for it.
	lines := l.SSH(t, "node1", `find /etc -type f \( -name ca.key -o -name front-proxy-ca.key -o -name ca-key.pem -o -name sa.key \) -exec sed -sn 3p {} +`)
	keys := strings.Fields(lines)
	expect.Equal(t, len(keys), 4)
	const holders = `grep -rlsFf - -D skip /etc /root /home /tmp /var/tmp /var/lib/kubelet /var/lib/kubekeel /run/kubekeel* | xargs -r stat -c %a | sort -u`
	for node, modes := range map[string]string{"node1": "600", "node2": ""} {
		found, err := l.TryRead(node, lines, holders)
		expect.NoError(t, err)
		expect.Equal(t, found, modes)
	}
	work := os.DirFS(l.WorkDir)
	expect.NoError(t, fs.WalkDir(work, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := fs.ReadFile(work, path)
		expect.Lacks(t, string(text), keys...)
		return err
	}))

	asStranger := func(path string) error {
		return harness.Request(&tls.Config{InsecureSkipVerify: true}, "GET", "https://"+harness.Address("node1")+path, "")
	}
	for _, port := range []string{":2379", ":2380"} {
		// etcd's alert may lose the race with its closing of the connection.
		harness.Eventually(t, "etcd to ask for a certificate", func() error {
			err := asStranger(port + "/version")
			if err == nil {
				t.Fatalf("etcd answers a stranger at %s", port)
			}
			if strings.Contains(err.Error(), "certificate required") {
				return nil
			}
			return err
		})
	}
	for _, port := range []string{":10257", ":10259"} {
		expect.Error(t, asStranger(port+"/metrics"), "403")
	}
}
