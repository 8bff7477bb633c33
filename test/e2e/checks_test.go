//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// serves checks the nodes, and that a new pod on one reaches a Service on another by name.
func serves(t *testing.T, l *harness.Lab, nodes ...string) {
	t.Helper()
	harness.Eventually(t, "the nodes", func() error { return l.Ready(nodes...) })
	id := strings.ToLower(rand.Text()[:5])
	client, server := "client-"+id, "server-"+id
	l.Pod(t, client, nodes[0])
	l.Pod(t, server, nodes[len(nodes)-1])
	l.Kubectl(t, "expose", "pod", server, "--port=80", "--target-port=8080")
	l.Fetches(t, client, "http://"+server+".default.svc.cluster.local", server)
	l.Kubectl(t, "delete", "--wait=false", "pod/"+client, "pod/"+server, "service/"+server)
}

// roles writes a spec for these role groups and this type of etcd.
func roles(etcdType, masters, etcd, workers string) string {
	return fmt.Sprintf("ssh: {timeout: 5}\netcd: {type: %s}\nroleGroups: {control-plane: [%s], etcd: [%s], worker: [%s]}\n", etcdType, masters, etcd, workers)
}

// health runs kk status.
func health(t *testing.T, l *harness.Lab, file string) (r status.Report) {
	t.Helper()
	run := l.TryKK(t, "status", "-f", file)
	expect.NoError(t, json.Unmarshal([]byte(run.Stdout), &r))
	expect.Equal(t, run.Exit == 0, r.Healthy)
	return r
}

// isHealthy waits until kk status finds no problem, and these members of etcd.
func isHealthy(t *testing.T, l *harness.Lab, file string, members int) {
	t.Helper()
	harness.Eventually(t, "a healthy cluster", func() error { return checkHealth(t, l, file, members) })
}

func checkHealth(t *testing.T, l *harness.Lab, file string, members int) error {
	t.Helper()
	if r := health(t, l, file); !r.Healthy || len(r.Etcd) != members {
		return fmt.Errorf("etcd has %+v, and the problems are %q", r.Etcd, r.Problems)
	}
	return nil
}
