//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// running is a cluster that has DNS, MetalLB and a chart add-on.
type running struct {
	*harness.Lab
	spec, file string
	members    int
}

const runningSpec = `loadBalancer: {addresses: [10.77.0.100/32]}
addons: [{name: site, sources: {chart: {path: charts, name: site}}}]
`

func upRunning(t *testing.T, hosts, members int, roles string) running {
	c := running{Lab: harness.Up(t, hosts), spec: roles + runningSpec, members: members}
	c.File(t, "charts/site/Chart.yaml", "{apiVersion: v2, name: site, version: 0.1.0}")
	c.File(t, "charts/site/templates/service.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: site}\nspec: {ports: [{port: 80}], selector: {app: site}}\n")
	c.file = c.Config(t, c.spec)
	c.Create(t, c.file)
	for _, node := range c.Hosts() {
		c.Pod(t, "on-"+node, node)
	}
	return c
}

// edited writes the cluster's file with an edit laid over it.
func (c running) edited(t *testing.T, edit string) string {
	var over yaml.Node
	expect.NoError(t, yaml.Unmarshal([]byte(edit), &over))
	spec, err := kube.Merge([]byte(c.spec), over.Content[0])
	expect.NoError(t, err)
	return c.Config(t, string(spec))
}

func (c running) create(t *testing.T, file string, flags ...string) []string {
	return append([]string{"create", "cluster", "-f", file, "-a", harness.Artifact(t)}, flags...)
}

// processes lists, for each host, those whose restart would disturb it.
func (c running) processes(t *testing.T) (all []string) {
	for _, node := range c.Hosts() {
		all = append(all, c.SSH(t, node, "pgrep -x 'containerd|kubelet|etcd|kube-apiserver|kube-controller|kube-scheduler|kube-proxy|haproxy|node-cache' | sort"))
	}
	return all
}

// badEdit is an edit of the file that must fail, and say why.
type badEdit struct {
	edit string
	exit int
	says []string
}

func refused(edit string, says ...string) badEdit { return badEdit{edit, 2, says} }
func undone(edit string, says ...string) badEdit  { return badEdit{edit, 1, says} }

func (c running) survives(t *testing.T, e badEdit) {
	t.Helper()
	before := c.processes(t)
	run := c.TryKK(t, c.create(t, c.edited(t, e.edit))...)
	t.Logf("exit %d in %.0f s: %s", run.Exit, run.Summary().Seconds, run.Stderr)
	run.Expect(t, e.exit, e.says...)
	if e.exit == 1 {
		isHealthy(t, c.Lab, c.file, c.members)
		c.Create(t, c.file)
	}
	var disturbed []string
	for i, now := range c.processes(t) {
		if now != before[i] {
			disturbed = append(disturbed, c.Hosts()[i])
		}
	}
	if most := map[int]int{1: 1}[e.exit]; len(disturbed) > most {
		t.Errorf("the edit has disturbed %s, want at most %d", disturbed, most)
	}
}

// damage is a script on a host. status is in kk status's first problem, and diff in the dry run's output; one may be empty.
type damage struct{ host, script, status, diff string }

const (
	manifests = "/etc/kubernetes/manifests/"
	inSystem  = "kubectl --namespace kube-system "
)

func (c running) isMendedOf(t *testing.T, d damage) {
	t.Helper()
	c.SSH(t, d.host, d.script)
	if d.status != "" {
		var took time.Duration
		harness.Eventually(t, "kk status to name the cause first", func() error {
			start := time.Now()
			r := health(t, c.Lab, c.file)
			if took = time.Since(start); r.Healthy || !strings.Contains(r.Problems[0], d.status) {
				return fmt.Errorf("the problems are %q", r.Problems)
			}
			t.Logf("kk status took %.1f s: %q", took.Seconds(), r.Problems)
			return nil
		})
	}
	if d.diff != "" {
		c.TryKK(t, c.create(t, c.file, "--dry-run", "--exit-code")...).Expect(t, 5, d.diff)
	}
	c.Create(t, c.file)
	if r := health(t, c.Lab, c.file); !r.Healthy {
		t.Errorf("create cluster exited 0, and the problems are %q", r.Problems)
	}
	c.TryKK(t, c.create(t, c.file, "--dry-run", "--exit-code")...).Unchanged(t)
}

// The cases that CI runs. The sweep has them and more.
var (
	firstEdits = []badEdit{
		refused("kubernetes: {kubeletArgs: [max-pdos=200]}", "unknown flag: --max-pdos", "max-pdos in kubernetes.kubeletArgs"),
		refused("kubernetes: {kubeletConfiguration: {maxPods: banana}, featureGates: {TTLAfterFinished: true}}", "maxPods", "TTLAfterFinished in kubernetes.featureGates"),
		refused("registry: {containerdDataDir: /data/containerd}", "registry.containerdDataDir cannot change"),
		refused("kubernetes: {apiserverArgs: [anonymous-auth=false]}", "anonymous-auth=false"),
		refused("kubernetes: {apiserverArgs: [audit-policy-file=/etc/kubernetes/policy.yaml]}", "has no /etc/kubernetes/policy.yaml"),
		undone("kubernetes: {kubeletArgs: [client-ca-file=/nowhere.crt]}", "kubelet exits as it starts", "client-ca-file in kubernetes.kubeletArgs", "back on its old settings"),
		undone("kubernetes: {apiserverArgs: [enable-admission-plugins=Nonsense]}", "kube-apiserver exits as it starts", `plugin "Nonsense" is unknown`, "back on its old settings"),
	}
	firstDamage = []damage{
		{"node1", "rm " + manifests + "kube-scheduler.yaml", "kube-scheduler.yaml is missing on node1", "+    - kube-scheduler"},
		{"node2", "systemctl stop kubelet", "kubelet.service is not running on node2", "systemctl start kubelet"},
		{"node2", "sysctl -w net.ipv4.ip_forward=0", "net.ipv4.ip_forward is off on node2", "ip_forward"},
		{"node1", "kubectl delete service site", "", "+kind: Service"},
		// A kubelet ends an API server that has lacked etcd for 80 s.
		{"node1", "systemctl stop etcd; pkill -x kube-apiserver", "etcd.service is not running on node1", "systemctl start etcd"},
		// A kubelet that is stopped at the wrong moment leaves a container without its link.
		{"node2", "rm /var/log/containers/kube-proxy-*", "", ""},
		{"node1", "sed -i /lb.kubesphere/d /etc/hosts", "does not resolve on node1", "lb.kubesphere.local"},
	}
)

// TestARunningCluster edits and damages a cluster of one control plane, which has nothing to spare.
func TestARunningCluster(t *testing.T) {
	c := upRunning(t, 2, 1, roles("kubekey", "node1", "node1", "node2"))

	stage(t, "a run with nothing to install needs no artifact", func(t *testing.T) {
		c.KK(t, "create", "cluster", "-f", c.file, "--workdir", t.TempDir()).Unchanged(t)
		expect.Contains(t, c.SSH(t, "node2", "crictl ps"), "kube-proxy")
	})
	stage(t, "a setting that would be dropped is a warning, and an error under --strict", func(t *testing.T) {
		file := c.edited(t, "kubernetes: {kubeletConfiguration: {systemReservd: {cpu: 1m}}}")
		c.Create(t, file, "--dry-run").Expect(t, 0, "will drop a setting", "systemReservd in kubernetes.kubeletConfiguration")
		c.TryKK(t, c.create(t, file, "--strict")...).Expect(t, 2, "would drop a setting", "systemReservd")
	})
	stage(t, "pods that cannot reach those of another node are not healthy", func(t *testing.T) {
		const rule = " PREROUTING -i eth0 -s 10.233.64.0/18 -d 10.233.64.0/18 -j DROP"
		c.SSH(t, "node2", "iptables -t raw -A"+rule)
		expect.Contains(t, strings.Join(health(t, c.Lab, c.file).Problems, "\n"), "cannot reach a pod on node")
		c.SSH(t, "node2", "iptables -t raw -D"+rule)
		isHealthy(t, c.Lab, c.file, 1)
	})
	for _, e := range firstEdits {
		stage(t, e.edit, func(t *testing.T) { c.survives(t, e) })
	}
	for _, d := range firstDamage {
		stage(t, d.script, func(t *testing.T) { c.isMendedOf(t, d) })
	}
}
