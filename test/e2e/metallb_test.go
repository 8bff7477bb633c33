//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func balancedService(name string, port int) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: %d, targetPort: 8080}]}}", name, port)
}

// answersAt waits until the workstation gets the page of the pod web from an address.
func answersAt(t *testing.T, l *harness.Lab, address string) {
	t.Helper()
	harness.Eventually(t, "a page from "+address, func() error {
		page, err := l.TryExec("curl", "--fail", "--silent", "--noproxy", "*", "--max-time", "2", "http://"+address)
		if err == nil && page != "web" {
			err = fmt.Errorf("got %q", page)
		}
		return err
	})
}

func TestLoadBalancer(t *testing.T) {
	l := harness.Up(t, 2)
	file := l.Config(t, "loadBalancer: {type: metallb}")
	deploy := func(t *testing.T, file string) harness.Run {
		return l.TryKK(t, "deploy", "metallb", "-f", file, "-a", harness.Artifact(t))
	}
	const helm = "helm --kubeconfig /etc/kubernetes/admin.conf "

	stage(t, "a dry run names the pool, and a range in use is refused", func(t *testing.T) {
		l.Create(t, file, "--dry-run").Expect(t, 0, "kube-proxy mode nftables; pool 10.77.0.11/32, since it is the address of the only control plane")
		two := l.Config(t, "loadBalancer: {type: metallb}", "--masters", "2")
		l.Create(t, two, "--dry-run").Expect(t, 0, "pool 10.77.0.240-10.77.0.250")
		l.Do(t, "exec", "--", "ip", "address", "add", "10.77.0.245/24", "dev", "br0")
		l.TryKK(t, "create", "cluster", "-f", two, "-a", harness.Artifact(t)).Expect(t, 4, "something answers at 10.77.0.245")
		l.Do(t, "exec", "--", "ip", "address", "del", "10.77.0.245/24", "dev", "br0")
	})

	stage(t, "a Service answers on the master's address", func(t *testing.T) {
		l.Create(t, file).Expect(t, 0, "MetalLB 0.16.2 gives LoadBalancer Services addresses from 10.77.0.11/32")
		expect.Contains(t, l.Kubectl(t, "get", "namespace", "metallb-system", "--show-labels"), "enforce=privileged", "audit=privileged", "warn=privileged")
		l.Pod(t, "web", "node2")
		l.Apply(t, balancedService("web", 80))
		answersAt(t, l, "10.77.0.11")
		l.Create(t, file).Unchanged(t)
	})

	stage(t, "the address stays the master's, and so do its ports", func(t *testing.T) {
		announcers := func() string {
			return l.Kubectl(t, "get", "events", "--field-selector", "reason=nodeAssigned", "-o", "jsonpath={..message}")
		}
		expect.Eventually(t, "a speaker announced the Service", func() bool { return announcers() != "" })
		expect.Lacks(t, announcers(), "node2")
		mac := strings.Fields(l.SSH(t, "node1", "ip -br link show eth0"))[2]
		for range 5 {
			l.Do(t, "exec", "--", "ip", "neighbour", "flush", "to", "10.77.0.11")
			answersAt(t, l, "10.77.0.11")
			expect.Contains(t, l.Do(t, "exec", "--", "ip", "neighbour", "show", "to", "10.77.0.11"), mac)
		}
		for _, port := range []int{22, 2379, 6443, 10250} {
			expect.Error(t, l.TryApply(balancedService("thief", port)), "denied", "address of node1")
		}
	})

	stage(t, "a given range replaces it, and then stays", func(t *testing.T) {
		deploy(t, l.Config(t, "loadBalancer: {addresses: [10.77.0.12-10.77.0.20]}")).Expect(t, 2, "the address of node2")
		deploy(t, l.Config(t, "loadBalancer: {addresses: [10.77.0.100-10.77.0.103]}")).Expect(t, 0)
		answersAt(t, l, "10.77.0.100")
		l.Apply(t, balancedService("git", 22))
		run := deploy(t, file)
		run.Expect(t, 0, "pool 10.77.0.100/30, since the cluster has it")
		run.Unchanged(t)
	})

	stage(t, "someone else's MetalLB is judged and left alone", func(t *testing.T) {
		l.SSH(t, "node1", helm+"uninstall metallb -n metallb-system --wait && "+helm+
			"install metallb /etc/kubernetes/charts/metallb-system.metallb.tgz -f /etc/kubernetes/charts/metallb-system.metallb.values1.yaml -n theirs --create-namespace")
		state := func() string {
			return l.Kubectl(t, "get", "-A", "deployments,daemonsets,ipaddresspools,l2advertisements", "-o", "jsonpath={.items[*].metadata.uid} {.items[*].metadata.generation}") +
				l.SSH(t, "node1", helm+"list -A")
		}
		leftAlone := func(says ...string) {
			before, run := state(), deploy(t, file)
			run.Expect(t, 0, says...)
			run.Unchanged(t)
			expect.Equal(t, state(), before)
		}
		leftAlone("MetalLB (Helm release theirs/metallb)", "no IPAddressPool", "stay Pending")
		l.Apply(t, "{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: p, namespace: theirs}, spec: {addresses: [10.77.0.200/30]}}")
		leftAlone("it has 1 IPAddressPool")
	})
}
