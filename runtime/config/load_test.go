package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubekeel/kubekeel/runtime/config"
)

func TestSampleFiles(t *testing.T) {
	table, err := os.ReadFile("testdata/configs/expected.tsv")
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	files, _ := filepath.Glob("testdata/configs/*.yaml")
	equal(t, "rows", len(rows), len(files))
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		t.Run(cells[0], func(t *testing.T) {
			c, err := config.Load("testdata/configs/"+cells[0], config.Options{})
			if cells[1] != "0" {
				for word := range strings.FieldsSeq(cells[2]) {
					if !strings.Contains(problemsOf(t, err).Error(), word) {
						t.Errorf("%q is not in: %v", word, err)
					}
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			var hosts []string
			for _, h := range c.Hosts {
				hosts = append(hosts, h.Name+"="+strings.Join(h.Roles, "+"))
			}
			equal(t, "hosts", strings.Join(hosts, " "), cells[2])
		})
	}
}

func TestSampleDetails(t *testing.T) {
	load := func(name string) *config.Cluster {
		c, err := config.Load("testdata/configs/ok-"+name+".yaml", config.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	equal(t, "digits", load("ranges-numeric-password").Hosts[4].Password.Reveal(), "007700")
	equal(t, "null passwords", len(load("null-passwords-mixed-auth").Secrets()), 0)
	equal(t, "arch", load("mixed-arch-minimal").Hosts[3].Arch, "")
	wantProblems(t, load("two-documents-etcd-on-worker").Warnings, "imageRepo", "addons", "ClusterConfiguration")

	solo := load("single-node-empty-domain")
	equal(t, "password", solo.Hosts[0].Password.Reveal(), "Ex4!m@p#le$")
	equal(t, "domain", solo.Endpoint.Domain, "lb.kubesphere.local")
	wantProblems(t, solo.Warnings, "KubeSphere")

	plain := load("plainhttp-old-place")
	auth := plain.Registry.Auths["198.51.100.20"]
	equal(t, "auth", fmt.Sprint(auth.PlainHTTP, auth.SkipTLSVerify, auth.Password.Reveal()), "true true531642")
	wantProblems(t, plain.Warnings, "Harbor", "spec.registry.auths.198.51.100.20.plainHTTP")
}

func TestSameClusterHoweverWritten(t *testing.T) {
	plain := with("ssh: {port: 2222, password: '007700'}", "kubernetes: {version: v1.34.3, nodelocaldns: false}",
		"system:", "  preInstall:", "  - bash: |", "      a", "      b")
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(plain)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	swap := func(oldnew ...string) string { return strings.NewReplacer(oldnew...).Replace(plain) }
	want := parse(t, plain, config.Options{})
	for name, text := range map[string]string{
		"CRLF":           swap("\n", "\r\n"),
		"CR":             swap("\n", "\r"),
		"BOM":            "\ufeff" + plain,
		"UTF-16LE":       utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":       utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16, no BOM": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"GBK comment":    "# \xb2\xe2\xca\xd4\n" + plain,
		"markers":        "---\n---\n" + plain + "...\n---\n",
		"letter case":    swap("roleGroups", "rolegroups", "address", "Address", "kind", "Kind", "master", "Master"),
		"other types":    swap("2222", `"2222"`, "'007700'", "007700", "false", "no", "v1.34.3", "1.34.3"),
		"control-plane":  swap("master", "control-plane", "v1alpha2", "v1alpha1"),
		"range":          swap("[n2, n3]", "'n[2:3]'"),
		"anchors":        "defaults: &d {port: 2222, password: other}\n" + swap("port: 2222", "<<: *d"),
		"blanks":         plain + "  network: {plugin: '', multusCNI: {enabled: false}, calico: }\n  registry: {registryMirrors: []}\n  addons:\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := parse(t, text, config.Options{}); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestDefaults(t *testing.T) {
	c := parse(t, base, config.Options{Strict: true})
	summary, err := json.Marshal(c.Summary())
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"name":"test","kubernetesVersion":"` + config.DefaultKubernetesVersion + `","endpoint":{"mode":"single","domain":"lb.kubesphere.local","address":"203.0.113.11","port":6443},` +
		`"hosts":[{"name":"n1","address":"203.0.113.11","internalAddress":"203.0.113.11","port":22,"user":"root","roles":["control-plane","etcd"]},`
	if !strings.HasPrefix(string(summary), want) || !strings.HasSuffix(string(summary), `"warnings":[]}`) {
		t.Errorf("summary: %s", summary)
	}
	h, k := c.Hosts[0], c.Kubernetes
	equal(t, "left open", fmt.Sprint(h.Port, h.User, k.Version, k.ProxyMode, c.DNS.ClusterIP.IsValid()), "0false")
	equal(t, "timeout", h.Timeout, 30*time.Second)
	equal(t, "runtime", k.ContainerManager, config.Containerd)
	equal(t, "on", k.NodeLocalDNS && c.DNS.KeepKubeDNSService && c.LoadBalancer.Wait, true)
	equal(t, "network", fmt.Sprint(c.Network.Plugin, c.Network.PodCIDRs, c.Network.ServiceCIDRs), "calico[10.233.64.0/18] [10.233.0.0/18]")
	equal(t, "backups", c.Etcd.BackupPeriod, 24*time.Hour)
	equal(t, "absent", c.LoadBalancer.Type, config.LoadBalancerNone)
	for _, section := range []string{"loadBalancer:", "loadBalancer: {}"} {
		equal(t, section, parse(t, with(section), config.Options{}).LoadBalancer.Type, config.LoadBalancerMetalLB)
	}
}

func TestValuesAreTyped(t *testing.T) {
	c := parse(t, oneHost(`internalAddress: "203.0.113.5, 2001:db8::5", arch: aarch64, taints: ["a=b:noschedule"], labels: {gpu: true, role: }`)+`
  kubernetes: {apiserverArgs: [a=b=c], kubeletArgs: [--v 2, --x], etcdBackupPeriod: 30}
  etcd: {extraArgs: [--log-format=json, ETCD_A=1]}
  network: {kubePodsCIDR: "10.0.0.0/16, fd00::/112", calico: {vxlanMode: always}}
  dns: {dnsEtcHosts: "# c\n198.51.100.1\ta  b # d"}
  registry: {privateRegistry: "https://r.test:5000/", registryMirrors: m.test}
  system: {preInstall: [{bash: id, role: master, materials: [a, /b]}]}
  addons: [{name: a, delay: 2, sources: {yaml: {path: ["https://h.test/a.yaml", b.yaml]}}}]
`, config.Options{})
	h := c.Hosts[0]
	equal(t, "host", fmt.Sprintln(h.InternalAddress, h.InternalAddressIPv6, h.Arch, h.Taints, h.Labels), "203.0.113.5 2001:db8::5 arm64 [a=b:NoSchedule] map[gpu:true role:]\n")
	equal(t, "flags", fmt.Sprint(c.Kubernetes.APIServerArgs, c.Kubernetes.KubeletArgs, c.Etcd.ExtraArgs), "[{a b=c}] [{v 2} {x true}] [{ETCD_LOG_FORMAT json} {ETCD_A 1}]")
	equal(t, "old name", c.Etcd.BackupPeriod, 30*time.Minute)
	equal(t, "network", fmt.Sprintln(c.Network.PodCIDRs, c.Network.Calico.IPIPMode, c.Network.Calico.VXLANMode), "[10.0.0.0/16 fd00::/112] Never Always\n")
	equal(t, "hosts file", c.DNS.EtcHosts, "198.51.100.1 a b\n")
	equal(t, "registry", fmt.Sprint(c.Registry.PrivateRegistry, c.Registry.RegistryMirrors), "r.test:5000[https://m.test]")
	equal(t, "script", fmt.Sprint(c.System.PreInstall[0].Role, c.System.PreInstall[0].Materials), "control-plane["+c.Dir+"/a /b]")
	equal(t, "add-on", fmt.Sprint(c.Addons[0].Namespace, c.Addons[0].Delay, c.Addons[0].Sources.YAML.Path), "default2s [https://h.test/a.yaml "+c.Dir+"/b.yaml]")
	wantProblems(t, c.Warnings, "is now spec.etcd.backupPeriod")
}

func TestEndpointModes(t *testing.T) {
	for section, want := range map[string]string{
		"":                                    "haproxy 203.0.113.12",
		"address: 127.0.0.1":                  "haproxy 203.0.113.12",
		"address: 203.0.113.11":               "single 203.0.113.11",
		"address: 203.0.113.9":                "external 203.0.113.9",
		"internalLoadbalancer: haproxy":       "haproxy 203.0.113.12",
		"address: 203.0.113.11, port: 8443":   "external 203.0.113.11",
		"externalDNS: true, domain: api.test": "external invalid IP",
		"internalLoadbalancer: kubevip, address: 203.0.113.9": "kube-vip 203.0.113.9",
	} {
		e := parse(t, groups("etcd: n1, master: [n2, n1], worker: n3")+"  controlPlaneEndpoint: {"+section+"}\n", config.Options{}).Endpoint
		equal(t, section, string(e.Mode)+" "+e.Address.String(), want)
	}
}

func TestRoles(t *testing.T) {
	c := parse(t, head+`  hosts:
  - {name: r08a, address: 203.0.113.8}
  - {name: r09a, address: 203.0.113.9}
  - {name: r10a, address: 203.0.113.10}
  - {name: spare, address: 203.0.113.11}
  roleGroups: {master: r10a, control-plane: [r08a, r10a], etcd: "r[08:10]a", worker: r09a, db: r09a}
`, config.Options{})
	for role, want := range map[string]string{"master": "r10a r08a", "control-plane": "r10a r08a", "db": "r09a", "k8s": "r08a r09a r10a", "registry": ""} {
		var names []string
		for _, h := range c.HostsWith(role) {
			names = append(names, h.Name)
		}
		equal(t, role, strings.Join(names, " "), want)
	}
	equal(t, "hosts", len(c.Hosts), 3)
}

func TestHostsOnly(t *testing.T) {
	c := parse(t, `kind: Cluster
spec:
  ssh: {user: ops, port: 2222, password: shared, privateKey: inline, hostKeyPolicy: off, timeout: 5}
  hosts:
  - {name: web_1, address: web}
  - {name: b, address: web, port: 22, password: own, privateKeyPath: /k, hostKeyPolicy: accept-new, timeout: 30}
  roleGroups: {workers: [web_1]}
  kubernetes: {version: v1.20.0, containerManager: docker}
  registry: {auths: {r: {password: "${env:KK_TEST_UNSET}"}}}
---
kind: Pipeline
`, config.Options{HostsOnly: true, Strict: true})
	describe := func(h config.Host) string {
		return fmt.Sprintln(h.User, h.Port, h.SudoPassword.Reveal(), h.PrivateKey.Reveal()+h.PrivateKeyPath, h.HostKeyPolicy, h.Timeout, h.Roles, h.InternalAddress.IsValid())
	}
	equal(t, "inherits", describe(c.Hosts[0]), "ops 2222 shared inline off 5s [workers] false\n")
	equal(t, "overrides", describe(c.Hosts[1]), "ops 22 own /k accept-new 30s [] false\n")
}

func TestSecretReferences(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "f.yaml")
	text := []byte(oneHost(`password: "${env:KK_TEST_PW}", sudoPassword: "${file:pw}"`))
	_, err := config.Parse(name, text, config.Options{})
	wantProblems(t, problemsOf(t, err), "KK_TEST_PW is not set", "cannot read "+dir+"/pw")
	if _, err := config.Parse(name, text, config.Options{SkipSecrets: true}); err != nil {
		t.Error(err)
	}

	t.Setenv("KK_TEST_PW", "from env")
	if err := os.WriteFile(filepath.Join(dir, "pw"), []byte(" from file \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Parse(name, text, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "secrets", c.Secrets()[0].Reveal()+"|"+c.Secrets()[1].Reveal(), "from env| from file ")
	equal(t, "printed", strings.Contains(fmt.Sprintf("%+v", c), "from "), false)
}

func TestOverrides(t *testing.T) {
	old := with("kubernetes: {version: v1.23.17, containerManager: docker}")
	k := parse(t, old, config.Options{KubernetesVersion: "1.33.4", ContainerManager: "containerd"}).Kubernetes
	equal(t, "overridden", k.Version+" "+string(k.ContainerManager), "v1.33.4 containerd")
	_, err := config.Parse("f.yaml", []byte(base), config.Options{KubernetesVersion: "v1.21.4-k3s", ContainerManager: "crio"})
	wantProblems(t, problemsOf(t, err), "--with-kubernetes: k3s is not supported", "--container-manager: crio is not supported")
}

func TestObject(t *testing.T) {
	c := parse(t, "x-v: &v {a: 1, b: 2}\n"+with("loadBalancer:", "  values:", "    <<: *v # why", "    a: 'yes'", "    c: *v", "    1: 2001-01-01", "    d:"), config.Options{})
	asYAML, errYAML := yaml.Marshal(c.LoadBalancer.Values)
	asJSON, errJSON := json.Marshal(c.LoadBalancer.Values)
	if errYAML != nil || errJSON != nil {
		t.Fatal(errYAML, errJSON)
	}
	equal(t, "YAML", string(asYAML), "a: 'yes'\nc:\n    a: 1\n    b: 2\n\"1\": \"2001-01-01\"\nd: null\nb: 2\n")
	equal(t, "JSON", string(asJSON), `{"1":"2001-01-01","a":"yes","b":2,"c":{"a":1,"b":2},"d":null}`)
	equal(t, "absent", c.LoadBalancer.Affinity.IsZero(), true)
}

func TestLocal(t *testing.T) {
	c, err := config.Local("Box", "203.0.113.5", config.Options{Strict: true, KubernetesVersion: "1.33.4"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "cluster", fmt.Sprintln(c.Hosts[0].Name, c.Hosts[0].Roles, c.Endpoint.Address, c.Network.Plugin, c.Etcd.Type, c.Kubernetes.Version),
		"box [control-plane etcd worker] 203.0.113.5 bridge kubeadm v1.33.4\n")
	_, err = config.Local("my_box", "203.0.113.5", config.Options{})
	wantProblems(t, problemsOf(t, err), `--local: spec.hosts[0].name: "my_box" cannot name a node`)
}

func TestStarter(t *testing.T) {
	c := parse(t, string(config.Starter("007", "1.33.4")), config.Options{Strict: true})
	equal(t, "starter", fmt.Sprintln(c.Name, c.Kubernetes.Version, c.Network.Plugin, c.Etcd.Type), "007 v1.33.4 bridge kubeadm\n")

	t.Setenv("NODE_PASSWORD", "pw")
	uncommented := strings.NewReplacer("# p", "p", "# c", "c", "# l", "l", "#   ", "  ").Replace(string(config.Starter("", "")))
	c = parse(t, uncommented, config.Options{Strict: true})
	equal(t, "examples", fmt.Sprintln(c.Endpoint.Mode, c.LoadBalancer.Addresses, c.Hosts[0].Password.Reveal()), "haproxy [203.0.113.240-203.0.113.250] pw\n")

	_, err := config.Parse("f.yaml", config.Starter("a\nspec: b", ""), config.Options{})
	wantProblems(t, problemsOf(t, err), "metadata.name: holds a line break")
}

func TestManifest(t *testing.T) {
	m, err := config.LoadManifest("testdata/manifest.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "manifest", fmt.Sprintln(m.Name, m.Arches, m.KubernetesDistributions, m.Components.ContainerRuntimes, m.Components.Helm, len(m.Images)),
		"bundle [amd64 arm64] [{kubernetes v1.33.4}] [{containerd 1.7.13}] {v3.18.5} 2\n")
	equal(t, "OS version", m.OperatingSystems[0].Version, "22.10")
	equal(t, "checksum", m.Checksums["runc.amd64"], strings.Repeat("ab", 32))
	wantProblems(t, m.Warnings, "docker has no effect", "calicoctl")

	_, err = config.ParseManifest("m.yaml", []byte("kind: Manifest\nspec:\n  images: [A B]\n  archs: [arm64]\n  checksums: {a: 12}\n  kubernetesDistributions: [{version: v1.23.17}]\n"))
	wantProblems(t, problemsOf(t, err), ":3: spec.images[0]", ":4: spec.archs: unknown key; did you mean arches?", ":5: spec.checksums.a", ":6: spec.kubernetesDistributions[0].version")
}

func FuzzParse(f *testing.F) {
	files, _ := filepath.Glob("testdata/configs/*.yaml")
	for _, name := range append(files, "testdata/manifest.yaml") {
		data, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, false)
	}
	for i, fault := range faults {
		if len(fault.file) < 4096 {
			f.Add([]byte(fault.file), i%4 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, hostsOnly bool) {
		_, manifestErr := config.ParseManifest("f.yaml", data)
		c, err := config.Parse("f.yaml", data, config.Options{HostsOnly: hostsOnly, SkipSecrets: true})
		for _, err := range []error{err, manifestErr} {
			if err != nil {
				equal(t, "lines", strings.Count(err.Error(), "\n")+1, len(problemsOf(t, err)))
			}
		}
		if err != nil {
			return
		}
		if _, err := json.Marshal(c); err != nil {
			t.Error(err)
		}
		if len(c.Hosts) == 0 || (!hostsOnly && (c.Endpoint.Mode == "" || len(c.HostsWith(config.RoleControlPlane)) == 0)) {
			t.Errorf("accepted an incomplete cluster: %+v", c)
		}
		for _, h := range c.Hosts {
			if h.Address == "" || strings.ContainsAny(h.Name+h.Address+h.User, " \n'\"/;") || (!hostsOnly && !h.InternalAddress.Is4()) {
				t.Errorf("accepted the host %+v", h)
			}
		}
	})
}
