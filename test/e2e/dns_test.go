//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// siteDNS plays the site's name servers, one on each port.
const siteDNS = `
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data:
  Corefile: |
    .:1053 {
        hosts /dev/null {
            198.51.100.1 upstream.example
        }
    }
    .:2053 {
        hosts /dev/null {
            198.51.100.2 db.corp.example
            198.51.100.3 db.edge.example
        }
    }
---
apiVersion: v1
kind: Pod
metadata: {name: site}
spec:
  nodeName: node2
  hostNetwork: true
  containers: [{name: dns, image: %s, args: [-conf, /site/Corefile], volumeMounts: [{name: site, mountPath: /site}]}]
  volumes: [{name: site, configMap: {name: site}}]
`

const dnsSettings = `
dns:
  dnsEtcHosts: 198.51.100.4 custom.example
  coredns:
    upstreamDNSServers: ["10.77.0.12:1053"]
    rewriteBlock: rewrite name api.example kubernetes.default.svc.cluster.local
    externalZones: [{zones: [corp.example], nameservers: ["10.77.0.12:2053"]}]
  nodelocaldns:
    externalZones: [{zones: [edge.example], nameservers: ["10.77.0.12:2053"]}]
`

// resolves waits until a pod's own name server, which must be server, gives that address.
func resolves(t *testing.T, l *harness.Lab, pod, server, name, address string) {
	t.Helper()
	harness.Eventually(t, name+" to resolve in "+pod, func() error {
		answer, err := l.TryKubectl("exec", pod, "--", "nslookup", "-type=a", name+".")
		if err == nil && (!strings.Contains(answer, "\t"+server+":53") || !strings.HasSuffix(answer, "Address: "+address)) {
			err = fmt.Errorf("want %s from %s, got\n%s", address, server, answer)
		}
		return err
	})
}

func TestDNS(t *testing.T) {
	const cache, coreDNS = "169.254.25.10", "10.233.0.3"
	l := harness.Up(t, 3)
	// As with systemd-resolved.
	l.SSH(t, "node2", "echo nameserver 127.0.0.53 >/etc/resolv.conf")
	system := func(args ...string) string { return l.Kubectl(t, append([]string{"-n", "kube-system"}, args...)...) }
	deploy := func(t *testing.T, file string, flags ...string) harness.Run {
		return l.KK(t, append([]string{"deploy", "dns", "-f", file, "-a", harness.Artifact(t)}, flags...)...)
	}
	settingsHold := func(t *testing.T, pod, server string) {
		for name, address := range map[string]string{
			"kubernetes.default.svc.cluster.local": "10.233.0.1", "api.example": "10.233.0.1",
			"upstream.example": "198.51.100.1", "db.corp.example": "198.51.100.2", "db.edge.example": "198.51.100.3", "custom.example": "198.51.100.4",
		} {
			resolves(t, l, pod, server, name, address)
		}
	}

	stage(t, "a pod resolves a Service through the cache, with no upstream", func(t *testing.T) {
		l.Create(t, l.Config(t, "", "--nodes", "2")).Expect(t, 0, "no upstream name server")
		l.Pod(t, "first", "node2")
		resolves(t, l, "first", cache, "coredns.kube-system.svc.cluster.local", coreDNS)
		resolves(t, l, "first", cache, "kube-dns.kube-system.svc.cluster.local", "10.233.0.10")
	})

	file := l.Config(t, dnsSettings, "--nodes", "2")
	stage(t, "the Corefiles follow the file", func(t *testing.T) {
		l.Apply(t, fmt.Sprintf(siteDNS, system("get", "deployment/coredns", "-o", "jsonpath={..image}")))
		deploy(t, file)
		settingsHold(t, "first", cache)
		deploy(t, file).Unchanged(t)
	})

	stage(t, "an edited ConfigMap survives, unless forced", func(t *testing.T) {
		corefile := func() string { return system("get", "configmap/coredns", "-o", "jsonpath={.data.Corefile}") }
		system("patch", "configmap/coredns", "-p", fmt.Sprintf(`{"data": {"Corefile": %q}}`, "# mine\n"+corefile()))
		run := l.Create(t, file)
		run.Expect(t, 0, "somebody edited the ConfigMap kube-system/coredns", "-# mine")
		run.Unchanged(t)
		expect.Contains(t, corefile(), "# mine")
		deploy(t, file, "--force")
		expect.Lacks(t, corefile(), "# mine")
	})

	stage(t, "an edited workload is put back", func(t *testing.T) {
		system("patch", "clusterrole/system:coredns", "--type=json", "-p", `[{"op": "add", "path": "/rules/0/verbs/-", "value": "delete"}]`)
		system("patch", "daemonset/nodelocaldns", "-p", `{"spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 7}}}}`)
		deploy(t, file).Expect(t, 0, "-      - delete", "-      maxUnavailable: 7")
		deploy(t, file).Unchanged(t)
	})

	stage(t, "with the cache off, the same settings hold through coredns", func(t *testing.T) {
		off := l.Config(t, dnsSettings+"  keepKubeDNSService: false\nkubernetes: {nodelocaldns: false}", "--nodes", "2")
		l.Create(t, off)
		l.Pod(t, "second", "node2")
		settingsHold(t, "second", coreDNS)
		expect.Lacks(t, system("get", "daemonsets,configmaps,services", "-o", "name"), "nodelocaldns", "kube-dns")
		l.Create(t, off).Unchanged(t)
	})

	stage(t, "the cache comes back, also for a later node", func(t *testing.T) {
		all := l.Config(t, dnsSettings)
		l.Create(t, all)
		for _, node := range []string{"node2", "node3"} {
			l.Pod(t, node, node)
			resolves(t, l, node, cache, "custom.example", "198.51.100.4")
		}
		l.Create(t, all).Unchanged(t)
	})
}
