package config

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Options change how a Cluster file is read.
type Options struct {
	// Strict makes every warning an error.
	Strict bool
	// HostsOnly reads only hosts, roleGroups, roleVars and ssh, and asks for no particular role.
	HostsOnly bool
	// SkipSecrets leaves ${env:NAME} and ${file:PATH} secrets empty, to check a file without them.
	SkipSecrets bool
	// KubernetesVersion and ContainerManager override the file, as
	// --with-kubernetes and --container-manager do.
	KubernetesVersion string
	ContainerManager  string
	// MayBeAdopted is for a file whose cluster another tool may have built. It accepts
	// containerManager: docker, and keeps what [Cluster.States] tells.
	MayBeAdopted bool
}

// file is the outside of a document.
type file[Spec any] struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	Metadata   metadata `yaml:"metadata"`
	Spec       Spec     `yaml:"spec"`
}

type metadata struct {
	Name string `yaml:"name" check:"word"`
}

type clusterSpec struct {
	SSH          connection          `yaml:"ssh"`
	Hosts        []hostEntry         `yaml:"hosts"`
	RoleGroups   map[string][]string `yaml:"roleGroups" keys:"word"`
	RoleVars     map[string]Object   `yaml:"roleVars" keys:"word"`
	Endpoint     Endpoint            `yaml:"controlPlaneEndpoint"`
	System       System              `yaml:"system"`
	Kubernetes   kubernetesSection   `yaml:"kubernetes"`
	Etcd         Etcd                `yaml:"etcd"`
	Network      Network             `yaml:"network"`
	DNS          DNS                 `yaml:"dns"`
	LoadBalancer LoadBalancer        `yaml:"loadBalancer"`
	Storage      Storage             `yaml:"storage"`
	Registry     Registry            `yaml:"registry"`
	Addons       []Addon             `yaml:"addons"`
	Distribution Delivery            `yaml:"distribution"`
}

// kubernetesSection adds the key that has one working value, and so tells the installer nothing.
type kubernetesSection struct {
	Type string `yaml:"type" default:"kubernetes"`
	Kubernetes
}

var apiVersions = []string{"kubekey.kubesphere.io/v1alpha2", "kubekey.kubesphere.io/v1alpha1", "kubekeel/v1"}

// Load reads the Cluster file at path. Its error is [Problems].
func Load(path string, options Options) (*Cluster, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return Parse(path, data, options)
}

// Parse reads a Cluster file from data. Problems carry name, and relative
// paths resolve against its folder. Its error is [Problems].
func Parse(name string, data []byte, options Options) (*Cluster, error) {
	d := newDecoder(name, clusterTable, options)
	d.skip = options.skips
	var c *Cluster
	if f, ok := decodeFile[clusterSpec](d, data, "Cluster"); ok {
		c = d.cluster(f)
	}
	warnings, err := d.result(options.Strict)
	if err != nil {
		return nil, err
	}
	c.Warnings = warnings
	return c, nil
}

// Local returns a cluster of this one machine, as control plane, etcd host and
// worker, with the bridge network and kubeadm's etcd.
func Local(hostname, address string, options Options) (*Cluster, error) {
	hostname = strings.ToLower(hostname)
	type object = map[string]any
	data, err := yaml.Marshal(object{"kind": "Cluster", "metadata": object{"name": "local"}, "spec": object{
		"hosts":      []object{{"name": hostname, "internalAddress": address}},
		"roleGroups": object{RoleControlPlane: hostname, RoleEtcd: hostname, RoleWorker: hostname},
		"etcd":       object{"type": EtcdKubeadm},
		"network":    object{"plugin": PluginBridge},
	}})
	if err != nil {
		return nil, Problems{{Message: err.Error()}}
	}
	c, err := Parse("--local", data, options)
	problems, _ := errors.AsType[Problems](err)
	if c != nil {
		problems = c.Warnings
	}
	for i := range problems {
		problems[i].Line = 0 // nobody sees this text
	}
	return c, err
}

func newDecoder(name string, t *table, options Options) *decoder {
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		dir = filepath.Dir(name)
	}
	return &decoder{report: newReport(name), table: t, options: options, dir: dir, objects: map[string]Node{}, skip: func(string) bool { return false }}
}

// skips reports whether the options leave a field of the file unread.
func (o Options) skips(pattern string) bool {
	if !o.HostsOnly {
		return o.ContainerManager != "" && pattern == "spec.kubernetes.containerManager"
	}
	rest, inSpec := strings.CutPrefix(pattern, "spec.")
	section, _, _ := strings.Cut(rest, ".")
	return inSpec && !slices.Contains([]string{"hosts", "hosts[]", "roleGroups", "roleVars", "ssh"}, section)
}

// decodeFile returns false when there is too little to check any further.
func decodeFile[Spec any](d *decoder, data []byte, kind string) (*file[Spec], bool) {
	docs, ok := d.documents(data)
	if !ok {
		return nil, false
	}
	doc := d.document(docs, kind, !d.options.HostsOnly)
	if doc == nil {
		return nil, false
	}
	for _, p := range pairs(doc) {
		if version := strings.TrimSpace(p.value.Value); strings.EqualFold(p.key.Value, "apiVersion") && !isBlank(p.value) && !slices.Contains(apiVersions, version) {
			d.errorAt(p.key.Line, "apiVersion", "%q is not a format that this kk reads; use %s, or a newer kk if the file was written for one", version, oneOf(apiVersions))
			return nil, false
		}
	}
	v := d.fresh(reflect.TypeFor[file[Spec]]())
	d.lines["metadata"], d.lines["spec"] = doc.Line, doc.Line
	d.decode(doc, v, place{})
	d.applyMoves(v.FieldByName("Spec"))
	f := v.Addr().Interface().(*file[Spec])
	if !d.stated["spec"] && len(d.errors) == 0 {
		d.errorf("spec", "is missing; it holds everything but the name")
	}
	return f, d.stated["spec"]
}

func (d *decoder) cluster(f *file[clusterSpec]) *Cluster {
	s := &f.Spec
	c := &Cluster{
		Name: f.Metadata.Name, Dir: d.dir,
		Endpoint: s.Endpoint, System: s.System, Kubernetes: s.Kubernetes.Kubernetes, Etcd: s.Etcd, Network: s.Network,
		DNS: s.DNS, Storage: s.Storage, Registry: s.Registry, Addons: s.Addons, LoadBalancer: s.LoadBalancer, Distribution: s.Distribution,
	}
	if _, written := d.lines["spec.loadBalancer"]; !written {
		c.LoadBalancer.Type = LoadBalancerNone
	}
	if d.options.MayBeAdopted {
		c.stated = d.stated
	}
	paths := d.hosts(c, s)
	d.roles(c, s.RoleGroups, paths)
	d.variables(c, s.RoleVars, paths)
	if d.options.HostsOnly {
		return c
	}
	if c.Name == "" && d.sound("metadata") {
		d.errorf("metadata.name", "is missing; give the cluster a name")
	}
	d.members(c, paths)
	d.endpoint(c)
	d.kubernetes(&c.Kubernetes)
	d.etcd(c)
	d.network(c)
	d.addresses(c, paths)
	d.zones("spec.dns.coredns.externalZones", c.DNS.CoreDNS.ExternalZones)
	d.zones("spec.dns.nodelocaldns.externalZones", c.DNS.NodeLocalDNS.ExternalZones)
	d.registry(&c.Registry)
	d.hooks(c)
	d.addons(c.Addons)
	d.conflicts(c)
	d.production(c)
	return c
}

// LoadManifest reads the Manifest file at path. Its error is [Problems].
func LoadManifest(path string) (*Manifest, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return ParseManifest(path, data)
}

// ParseManifest reads a Manifest file from data, as [Parse] reads a Cluster file.
func ParseManifest(name string, data []byte) (*Manifest, error) {
	return ParseManifestWith(name, data, Options{})
}

// ParseManifestWith is [ParseManifest] with options. Only Strict and SkipSecrets apply.
func ParseManifestWith(name string, data []byte, options Options) (*Manifest, error) {
	d := newDecoder(name, manifestTable, Options{SkipSecrets: options.SkipSecrets})
	f, ok := decodeFile[Manifest](d, data, "Manifest")
	if ok {
		d.manifest(&f.Spec)
	}
	warnings, err := d.result(options.Strict)
	if err != nil {
		return nil, err
	}
	m := &f.Spec
	m.Name, m.Dir, m.Warnings = f.Metadata.Name, d.dir, warnings
	return m, nil
}
