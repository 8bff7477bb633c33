package harness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Busybox is the test image in the lab's artifact.
const Busybox = "docker.io/library/busybox:lab"

func kubectl(args []string) string {
	return remote.Quote(append([]string{"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--cache-dir=/run/test-cache"}, args...)...)
}

// TryKubectl runs kubectl on the master.
func (l *Lab) TryKubectl(args ...string) (string, error) { return l.TrySSH(l.Master, kubectl(args)) }

// Kubectl is TryKubectl for a command that must succeed.
func (l *Lab) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return l.SSH(t, l.Master, kubectl(args))
}

// TryApply applies a manifest.
func (l *Lab) TryApply(manifest string) error {
	// Before 1.33, kubectl takes all that begins with a brace for JSON.
	_, err := l.TryRead(l.Master, "---\n"+manifest, kubectl([]string{"apply", "-f", "-"}))
	return err
}

// Apply applies a manifest, waiting out a cluster that is still settling.
func (l *Lab) Apply(t testing.TB, manifest string) {
	t.Helper()
	Eventually(t, "the manifest to be accepted", func() error { return l.TryApply(manifest) })
}

// Pod starts a pod on a node, labelled app=NAME, that answers HTTP on port 8080
// with its name. It returns the pod's address once it is ready.
func (l *Lab) Pod(t testing.TB, name, node string) string {
	t.Helper()
	l.Apply(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  nodeName: %[2]s
  terminationGracePeriodSeconds: 0
  containers:
  - name: web
    image: %[3]s
    command: [sh, -c, "echo %[1]s >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"]
`, name, node, Busybox))
	l.Kubectl(t, "wait", "--for=condition=Ready", "--timeout="+patience().String(), "pod/"+name)
	return l.Kubectl(t, "get", "pod", name, "-o", "jsonpath={.status.podIP}")
}

// Fetches waits until a pod gets the wanted text from a URL.
func (l *Lab) Fetches(t testing.TB, pod, url, want string) {
	t.Helper()
	Eventually(t, pod+" to fetch "+url, func() error {
		got, err := l.TryKubectl("exec", pod, "--", "timeout", "5", "wget", "-qO-", url)
		if err == nil && got != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

// Ready returns nil if exactly these nodes exist, in order of name, and all are Ready.
func (l *Lab) Ready(nodes ...string) error {
	got, err := l.TryKubectl("get", "nodes", "--request-timeout=10s", "-o", `jsonpath={range .items[*]}{.metadata.name}={.status.conditions[?(@.type=="Ready")].status} {end}`)
	if want := strings.Join(nodes, "=True ") + "=True"; err == nil && got != want {
		err = fmt.Errorf("the nodes' Ready conditions are %q, want %q", got, want)
	}
	return err
}

// Disk lists a host's name, links, routes, rules and every file that is not a log or a cache.
func (l *Lab) Disk(t testing.TB, node string) string {
	t.Helper()
	return l.SSH(t, node, `hostname; ip -o link | cut -d: -f2 | cut -d@ -f1; ip route; nft -s list ruleset | grep -vE '^table|chain|type|}|^$'
find /etc /opt /usr/local /usr/libexec /root /home /var/lib ! -type d ! -path '/var/lib/systemd/*' -printf '%p %m %s %l\n' | sort
md5sum /etc/hosts /etc/hostname`)
}

// TwoReplicas is a Deployment web, and its disruption budget with a %d for the pods that must stay.
const TwoReplicas = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 4
      containers:
      - name: web
        image: ` + Busybox + `
        command: [sh, -c, "echo web >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"]
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: %d, selector: {matchLabels: {app: web}}}}
`
