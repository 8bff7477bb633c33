package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
)

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text + with("loadBalancer: {values: {bomb: *a29}}")
}

// Each file has one fault, and must give one error: none that merely follows from it.
var faults = []struct{ name, file, want string }{
	{"empty", "# nothing\n", "f.yaml:1: the file is empty"},
	{"binary", "\x7fELF\x02\x01\x00\x00", "not a text file"},
	{"too large", base + strings.Repeat("#\n", 4<<20), "larger than 8 MiB"},
	{"alias bomb", aliasBomb(), "aliases are expanded"},
	{"alias cycle", with("loadBalancer: {values: &v {a: *v}}"), "alias contains itself"},
	{"other kind", "kind: Inventory\n", ":1: kind: found Inventory"},
	{"no kind", "spec: {}\n", "kind: is missing"},
	{"two clusters", base + "---\n" + base, ":11: kind: a second Cluster"},
	{"newer format", strings.Replace(base, "v1alpha2", "v2", 1), ":1: apiVersion: \"kubekey.kubesphere.io/v2\" is not a format"},
	{"no name", strings.Replace(base, "{name: test}", "{}", 1), ":3: metadata.name: is missing"},
	{"name is a path", strings.Replace(base, "name: test", "name: ../x", 1), "metadata.name: \"../x\" is not allowed"},
	{"no spec", "kind: Cluster\nmetadata: {name: a}\n", "spec: is missing"},
	{"no hosts", head + roles, "spec.hosts: is missing"},

	{"tab", base + "  network:\n\tplugin: none\n", ":11: not valid YAML: this line is indented with a tab"},
	{"tab in a script is not blamed", with("system:", "  preInstall:", "  - bash: |", "      a", "      \tb", "dns: {a: [}"), "check the indentation"},
	{"reference in braces", oneHost("password: ${env:PW}"), `:6: not valid YAML: inside { }, ${...} needs quotes`},
	{"range in brackets", groups("master: [n[1:3]]"), ":9: not valid YAML: inside [ ], a range needs quotes"},
	{"no space in a block", with("kubernetes:", "  version:v1.34.3", "  maxPods: 5"), ":11: not valid YAML: a space is missing"},
	{"no space, only key", with("kubernetes:", "  version:v1.34.3"), "spec.kubernetes: expected a mapping, found a single value; a space is missing"},
	{"other encoding", oneHost("password: p\xe4ss"), "password: is not valid UTF-8"},
	{"twice", with("etcd: {port: 1}", "ETCD: {port: 2}"), ":11: spec.etcd: is already set on line 10"},
	{"twice in values", with("loadBalancer: {values: {a: 1, a: 2}}"), "values.a: is already set"},
	{"not JSON", with("loadBalancer: {values: {a: .nan}}"), "values: cannot be sent to Kubernetes"},
	{"placeholder", oneHost("user: {{ user }}"), "user: expected a single value"},

	{"near miss", with("network: {plugni: none}"), ":10: spec.network.plugni: unknown key; did you mean plugin?"},
	{"snake case", oneHost("internal_address: 203.0.113.5"), "did you mean internalAddress?"},
	{"invisible space", with("\u00a0network: {plugin: none}"), "<U+00A0>network: unknown key; did you mean network?"},
	{"misspelt hosts", head + strings.Replace(threeHosts, "hosts", "host", 1) + roles, "did you mean hosts?"},
	{"misspelt roleGroups", head + threeHosts + strings.Replace(roles, "Groups", "Group", 1), "did you mean roleGroups?"},
	{"too high", with("plugin: none"), "spec.plugin: plugin belongs under spec.network"},
	{"wrong section", with("network: {maxPods: 5}"), "maxPods belongs under spec.kubernetes"},
	{"section outside spec", base + "network: {plugin: none}\n", ":10: network: network belongs under spec"},
	{"section in roleGroups", groups("etcd: n1, master: n1, worker: [n2, n3], network: {plugin: none}"), "network belongs under spec"},
	{"key among registries", with("registry: {auths: {plainHTTP: true}}"), "plainHTTP belongs under spec.registry.auths.NAME"},
	{"missing dash", with("addons: {name: a}"), "spec.addons: expected a list"},

	{"port text", oneHost("port: ssh"), `port: expected a whole number, found "ssh"`},
	{"port range", oneHost("port: 70000"), "use 1 to 65535"},
	{"bool", with("kubernetes: {nodelocaldns: maybe}"), "expected true or false"},
	{"duration", with("loadBalancer: {timeout: soon}"), "expected a number of seconds"},
	{"zero duration", with("loadBalancer: {timeout: 0}"), "too short"},
	{"taint", oneHost("taints: [a=b]"), "is not a taint"},
	{"label", oneHost("labels: {a b: c}"), "expected a label name"},
	{"two flags", with("kubernetes: {kubeletArgs: [--v=2 --x=y]}"), "several flags"},
	{"arch", oneHost("arch: riscv"), "use amd64 or arm64"},

	{"same name", strings.Replace(groups("etcd: n1, master: n1, worker: n2"), "name: n3", "name: N2", 1), ":8: spec.hosts[2].name: n2 is already the name of the host on line 7"},
	{"same address", strings.Replace(base, ".13", ".12", 1), "203.0.113.12 is also the address of n2"},
	{"mistyped address", strings.Replace(base, ".13", ".313", 1), `address: "203.0.113.313" is not allowed`},
	{"no address", strings.Replace(base, ", address: 203.0.113.13", "", 1), "spec.hosts[2].address: is missing"},
	{"name for address", strings.Replace(base, "203.0.113.13", "box", 1), "internalAddress: an IPv4 address is needed"},
	{"underscore", strings.ReplaceAll(base, "n3", "n_3"), "cannot name a node"},
	{"unknown host", groups("etcd: n1, master: n1, worker: n4"), "worker[0]: n4 is not in spec.hosts"},
	{"long range", groups("etcd: n1, master: n1, worker: 'n[2:9]'"), "n4 and 5 more"},
	{"reversed range", groups("etcd: n1, master: 'n[3:1]'"), "runs backwards"},
	{"letters in a range", groups("etcd: n1, master: 'n[a:c]'"), "is not a range"},
	{"huge range", groups("etcd: n1, master: 'n[0:10000]'"), "more than 10000 hosts"},
	{"near a role", groups("etcd: n1, master: n1, workers: n2"), "did you mean worker?"},
	{"no master", groups("etcd: n1, worker: n2"), "no host has the role control-plane"},
	{"no etcd", groups("master: n1, worker: n2"), "no host has the role etcd"},

	{"docker", with("kubernetes: {containerManager: docker}"), "docker is not supported: use containerd"},
	{"cri-o", with("kubernetes: {containerManager: CRI-O}"), "crio is not supported"},
	{"k3s", with("kubernetes: {version: v1.31.4-k3s}"), "k3s is not supported"},
	{"kube-ovn", with("network: {plugin: kube-ovn}"), "kubeovn is not supported: use calico"},
	{"old", with("kubernetes: {version: v1.30.9}"), "v1.31 and later"},
	{"two numbers", with("kubernetes: {version: 1.30}"), `"1.30" is not a version`},

	{"address as domain", with("controlPlaneEndpoint: {domain: 203.0.113.9}"), "is an address, not a DNS name"},
	{"haproxy and address", with("controlPlaneEndpoint: {internalLoadbalancer: haproxy, address: 203.0.113.9}"), "cannot be set with"},
	{"no VIP", with("controlPlaneEndpoint: {internalLoadbalancer: kube-vip}"), "is needed for kube-vip"},
	{"VIP of a host", with("controlPlaneEndpoint: {internalLoadbalancer: kube-vip, address: 203.0.113.12}"), "is the address of n2"},
	{"externalDNS", with("controlPlaneEndpoint: {externalDNS: true}"), "domain: is needed"},
	{"external etcd", with("etcd: {type: external}"), "endpoints: is needed"},
	{"etcd timing", with("etcd: {heartbeatInterval: 2000}"), "five times"},
	{"etcd ports", with("etcd: {port: 2380}"), "also spec.etcd.port"},

	{"overlap", with("network: {kubePodsCIDR: 10.233.0.0/16}"), ":10: spec.network.kubePodsCIDR: the service network 10.233.0.0/18 overlaps"},
	{"swallows the LAN", with("network: {kubePodsCIDR: 203.0.0.0/16}"), "overlaps the address of n1"},
	{"default swallows a host", strings.Replace(base, "203.0.113.13", "10.233.0.9", 1), ":8: spec.hosts[2].internalAddress: the service network"},
	{"VIP among pods", with("controlPlaneEndpoint: {address: 10.233.64.9}"), "inside the pod network"},
	{"few blocks", with("kubernetes: {nodeCidrMaskSize: 19}"), "has 2 blocks of /19, too few for 3 nodes"},
	{"no block", with("network: {kubePodsCIDR: 10.0.0.0/25}"), "smaller than one node's"},
	{"many blocks", with("network: {kubePodsCIDR: '10.0.0.0/16,fd00::/64'}"), "nodeCidrMaskSizeIPv6 to 80 or less"},
	{"IPv6 first", with("network: {kubeServiceCIDR: 'fd00::/112'}"), "expected one IPv4 network"},
	{"tiny services", with("network: {kubeServiceCIDR: 10.0.0.0/30}"), "too small"},
	{"DNS outside", with("dns: {clusterIP: 10.96.0.10}"), "outside the service network"},
	{"DNS reserved", with("dns: {clusterIP: 10.233.0.1}"), "is reserved"},
	{"pool covers a node", with("loadBalancer: {addresses: 203.0.113.0/28}"), "covers the address of n1"},
	{"node pool under ipvs", with("kubernetes: {proxyMode: ipvs}", "loadBalancer: {addresses: 203.0.113.11/32}"), "ipvs would bind it"},
	{"pool covers the API", with("controlPlaneEndpoint: {address: 203.0.113.99}", "loadBalancer: {addresses: 203.0.113.96/29}"), "covers the API's"},
	{"pool among services", with("loadBalancer: {addresses: 10.233.1.0/28}"), "overlaps the service network"},
	{"pools overlap", with("loadBalancer: {addresses: [198.51.100.0/28, 198.51.100.9]}"), "addresses[1]: 198.51.100.9/32 overlaps"},
	{"two tunnels", with("network: {calico: {ipipMode: Always, vxlanMode: Always}}"), "both VXLAN and IP-in-IP"},

	{"domain as syntax", with(`kubernetes: {dnsDomain: "a { b"}`), "expected a DNS name"},
	{"line break", with(`etcd: {dataDir: "/a\nExecStart=b"}`), "line break"},
	{"specifier in a path", with(`etcd: {dataDir: "/a/%h"}`), "expected an absolute path"},
	{"root as data", with("etcd: {dataDir: /}"), "expected an absolute path"},
	{"dots in a path", with("etcd: {dataDir: /var/..}"), "expected an absolute path"},
	{"registry as a path", with("registry: {auths: {../../etc: {username: a}}}"), "expected a registry"},
	{"package as a flag", with("system: {debs: [--force-yes]}"), "one package name"},
	{"user as a flag", oneHost("user: -oProxyCommand=x"), "a user name"},
	{"nameserver", with(`dns: {coredns: {upstreamDNSServers: ["198.51.100.1 {"]}}`), "expected an IP address"},
	{"IPv6 zone", with(`dns: {coredns: {upstreamDNSServers: ["fe80::1%a }"]}}`), "expected an IP address"},
	{"zone", with(`dns: {coredns: {externalZones: [{zones: ["a b"], nameservers: 198.51.100.1}]}}`), "expected a DNS zone"},
	{"zone twice", with(`dns: {coredns: {externalZones: [{zones: [a, "a.:53"], nameservers: 198.51.100.1}]}}`), "listed twice"},
	{"zone without servers", with("dns: {nodelocaldns: {externalZones: [{zones: a}]}}"), "needs both"},
	{"closes the block", with(`dns: {coredns: {rewriteBlock: "}\nx {"}}`), "closes nothing"},
	{"opens a block", with(`dns: {coredns: {additionalConfigs: "hosts { # }"}}`), "is not closed"},
	{"hosts entry", with(`dns: {dnsEtcHosts: "198.51.100.1 a }"}`), "is not a hosts entry"},
	{"folded hosts", with("dns: {nodeEtcHosts: 198.51.100.1 a 198.51.100.2 b}"), "one entry a line"},

	{"script role", with("system: {preInstall: [{bash: id, role: db}]}"), "would run nowhere"},
	{"empty script", with("system: {postInstall: [{name: a}]}"), "bash: is missing"},
	{"empty add-on", with("addons: [{name: a}]"), "nothing to install"},
	{"add-on twice", with("addons: [{name: a, sources: {yaml: {path: a}}}, {name: a, sources: {yaml: {path: b}}}]"), "already the name"},
	{"half a key pair", with("registry: {auths: {r: {certFile: a}}}"), "only one of certFile and keyFile"},
	{"rewrite policy", with("registry: {namespaceRewrite: {dest: a}}"), "policy: is missing"},
}

func TestFaults(t *testing.T) {
	for _, tc := range faults {
		t.Run(tc.name, func(t *testing.T) {
			_, err := config.Parse("f.yaml", []byte(tc.file), config.Options{})
			wantProblems(t, problemsOf(t, err), tc.want)
		})
	}
}

func TestAllErrorsAtOnce(t *testing.T) {
	text := with("dns: {clusterIP: 10.96.0.10}", "kubernetes: {version: v1.23.17}", "network: {plugin: weave}", "etcd: {prot: 1}")
	_, err := config.Parse("f.yaml", []byte(text), config.Options{})
	wantProblems(t, problemsOf(t, err), "f.yaml:10: spec.dns.clusterIP: ", "f.yaml:11: spec.kubernetes.version: ", "f.yaml:12: spec.network.plugin: ", "f.yaml:13: spec.etcd.prot: ")
	equal(t, "lines", strings.Count(err.Error(), "\n"), 3)
}

func TestNoMistakeHidesAnother(t *testing.T) {
	const twice = head + "  hosts: [{name: a, address: 203.0.113.1}, {name: a, address: 203.0.113.2}]\n  roleGroups: {master: [a], etcd: [a], worker: [b]}\n"
	_, err := config.Parse("f.yaml", []byte(twice), config.Options{})
	wantProblems(t, problemsOf(t, err), "a is already the name", "b is not in spec.hosts")

	_, err = config.Parse("f.yaml", []byte(with("etcd:", "  logLevel: loud", "  port: 2380", "  type: external")), config.Options{})
	equal(t, "problems", len(problemsOf(t, err)), 3)
}

func TestAConflictNamesBothKeys(t *testing.T) {
	_, err := config.Parse("f.yaml", []byte(with("kubernetes:", "  maxPods: 50", "  kubeletConfiguration: {maxPods: 60, podPidsLimit: 5}", "  kubeletArgs: [max-pods=60]")), config.Options{Strict: true})
	wantProblems(t, problemsOf(t, err), "f.yaml:11: spec.kubernetes.maxPods: says 50, and spec.kubernetes.kubeletArgs[0] on line 13 says 60, which wins")
}

func TestWarnings(t *testing.T) {
	for _, tc := range []struct{ name, file, want string }{
		{"unknown key", with("colour: blue"), ":10: spec.colour: unknown key; it is ignored"},
		{"empty and misplaced", base + "addons: []\n", "addons belongs under spec"},
		{"upper case", strings.ReplaceAll(base, "n3", "N3"), "N3 is read as n3"},
		{"no role", groups("etcd: n1, master: n1, worker: n2"), "n3 is in no role group"},
		{"no worker", groups("etcd: n1, master: n1, db: [n2, n3]"), "no host is a worker"},
		{"no balancer", groups("etcd: n1, master: [n2, n1], worker: n3"), "kk runs haproxy on each worker"},
		{"even etcd", groups("etcd: [n1, n2], master: n1, worker: [n2, n3]"), "use an odd number"},
		{"etcd role unused", groups("etcd: n2, master: n1, worker: n3") + "  etcd: {type: kubeadm}\n", "has no effect with etcd.type: kubeadm"},
		{"multus", with("network: {multusCNI: {enabled: true}}"), "does not install Multus"},
		{"other plugin's section", with("network: {flannel: {directRouting: true}}"), "no effect with network.plugin: calico"},
		{"host bits", with("network: {kubePodsCIDR: 10.244.0.1/16}"), "read as 10.244.0.0/16"},
		{"crowded node", with("kubernetes: {maxPods: 300}"), "300 pods do not fit"},
		{"future", with("kubernetes: {version: v1.99.0}"), "newer than this kk knows"},
		{"old and new name", with("kubernetes: {keepBackupNumber: 2}", "etcd: {keepBackupNumber: 3}"), "which is set too"},
		{"override alone", with("registry: {namespaceOverride: a}"), "without privateRegistry"},
		{"curly quotes", oneHost("password: “abc”"), "curly quotes"},
		{"part reference", oneHost(`password: "a${env:B}"`), "must be the whole value"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			wantProblems(t, parse(t, tc.file, config.Options{}).Warnings, tc.want)
			_, err := config.Parse("f.yaml", []byte(tc.file), config.Options{Strict: true})
			wantProblems(t, problemsOf(t, err), tc.want)
		})
	}
}

// YAML misreads these passwords. Each must be an error that does not show it.
func TestMisreadPasswords(t *testing.T) {
	block := func(password string) string { return with("ssh:", "  password: "+password) }
	for _, text := range []string{
		oneHost("password:hunter2"), oneHost("password: ab,hunter2"), block("*hunter2"), block("&hunter2"), block("!hunter2"),
		block("@hunter2"), block("[hunter2]"), block("{hunter2}"), block("hunter2: x"), with("ssh:", "  password:hunter2"),
	} {
		_, err := config.Parse("f.yaml", []byte(text), config.Options{})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v for\n%s", err, text)
		}
	}
}

func TestProblemsAreBounded(t *testing.T) {
	_, err := config.Parse("f.yaml", []byte(with("system: {debs: ["+strings.Repeat("-x, ", 5000)+"]}")), config.Options{})
	problems := problemsOf(t, err)
	equal(t, "problems", len(problems), 201)
	wantProblems(t, problems[200:], "there may be more")
}

func TestUnreadableFile(t *testing.T) {
	_, err := config.Load("testdata/absent.yaml", config.Options{})
	wantProblems(t, problemsOf(t, err), "testdata/absent.yaml: cannot read the file: no such file")
}
