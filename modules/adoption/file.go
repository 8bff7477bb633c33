package adoption

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Inventory is the part of a Cluster file that says where the hosts are.
type Inventory struct {
	SSH        Login      `yaml:"ssh,omitempty"`
	Hosts      []Entry    `yaml:"hosts"`
	RoleGroups RoleGroups `yaml:"roleGroups"`
}

// Login is the section ssh.
type Login struct {
	User     string `yaml:"user,omitempty"`
	Port     int    `yaml:"port,omitempty"`
	Key      string `yaml:"privateKeyPath,omitempty"`
	Password string `yaml:"password,omitempty"`
}

// Entry is an item of hosts.
type Entry struct {
	Name            string `yaml:"name"`
	Address         string `yaml:"address"`
	InternalAddress string `yaml:"internalAddress,omitempty"`
}

// RoleGroups is the section of that name.
type RoleGroups struct {
	ControlPlanes []string `yaml:"control-plane,flow"`
	Etcd          []string `yaml:"etcd,flow,omitempty"`
	Workers       []string `yaml:"worker,flow,omitempty"`
}

// Inventory lists the cluster's hosts, from the evidence of one control plane. That one keeps the address at which it was reached.
func (e Evidence) Inventory(login Login) Inventory {
	inv, via := Inventory{SSH: login}, e.Hosts[0]
	named := map[netip.Addr]string{}
	for _, n := range e.Live.Nodes {
		name, addresses := n.Metadata.Name, n.InternalIPs()
		if len(addresses) == 0 {
			continue
		}
		entry := Entry{Name: name, Address: addresses[0].String()}
		if len(addresses) > 1 && addresses[1].Is6() {
			entry.InternalAddress = entry.Address + "," + addresses[1].String()
		}
		if entry.Address == via.Pod(apiServer).flag("advertise-address") && via.Address != entry.Address {
			entry.Address, entry.InternalAddress = via.Address, cmp.Or(entry.InternalAddress, entry.Address)
		}
		inv.Hosts, named[addresses[0]] = append(inv.Hosts, entry), name
		if n.IsControlPlane() {
			inv.RoleGroups.ControlPlanes = append(inv.RoleGroups.ControlPlanes, name)
		}
		if !n.IsControlPlane() || !slices.ContainsFunc(n.Spec.Taints, func(t kube.Taint) bool { return t.Key == kube.ControlPlaneRole }) {
			inv.RoleGroups.Workers = append(inv.RoleGroups.Workers, name)
		}
	}
	if via.Pod(apiServer).flag("etcd-cafile") != etcdkind.CAPath {
		return inv
	}
	for _, url := range e.Live.EtcdEndpoints {
		at, err := netip.ParseAddrPort(strings.TrimPrefix(url, "https://"))
		if err != nil {
			continue
		}
		if named[at.Addr()] == "" {
			named[at.Addr()] = cmp.Or(nameAt(via.EtcHosts, at.Addr()), fmt.Sprint("etcd", len(inv.RoleGroups.Etcd)+1))
			inv.Hosts = append(inv.Hosts, Entry{Name: named[at.Addr()], Address: at.Addr().String()})
		}
		inv.RoleGroups.Etcd = append(inv.RoleGroups.Etcd, named[at.Addr()])
	}
	return inv
}

// nameAt returns the short name that a hosts file gives an address, as KubeKey and kk write it.
func nameAt(hosts string, address netip.Addr) string {
	for line := range strings.Lines(hosts) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == address.String() && strings.HasPrefix(fields[1], fields[2]+".") {
			return fields[2]
		}
	}
	return ""
}

// File returns a Cluster file of the hosts alone.
func (inv Inventory) File(name string) ([]byte, error) { return clusterFile(name, inv) }

// File returns the Cluster file of what runs. What it cannot say stands in a comment at its top.
func (d *Description) File(name string, inv Inventory) ([]byte, error) {
	settings := d.Settings
	if settings.Etcd.Type != config.EtcdKubeKey {
		inv.RoleGroups.Etcd = nil
	}
	if d.IsKKs() && d.PodNetwork != "" && !strings.Contains(d.PodNetwork, " ") {
		settings.Network.Plugin = config.NetworkPlugin(d.PodNetwork)
	}
	text, err := clusterFile(name, struct {
		Inventory       `yaml:",inline"`
		origin.Settings `yaml:",inline"`
	}{inv, settings})
	var head strings.Builder
	for line := range strings.Lines(d.Omissions()) {
		head.WriteString("# " + line)
	}
	return append([]byte(head.String()), text...), err
}

// Omissions lists what the file does not say.
func (d *Description) Omissions() string {
	if d.IsKKs() {
		return section("This file does not say:", []string{"The sections loadBalancer, storage, addons and system, and what dns adds to the Corefiles."})
	}
	return section("This file does not say:", slices.Concat(d.Unexpressed, []string{"Add-ons, and what the Corefiles have of your own. They stay as they are."})) +
		section("These keep running, and kk does not manage them:", d.Unmanaged)
}

func clusterFile[Spec any](name string, spec Spec) ([]byte, error) {
	file := struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Metadata   struct{ Name string }
		Spec       Spec
	}{APIVersion: "kubekeel/v1", Kind: "Cluster", Spec: spec}
	file.Metadata.Name = name
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := encoder.Encode(file)
	return text.Bytes(), err
}
