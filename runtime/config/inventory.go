package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// connection holds the keys that a host and spec.ssh share.
type connection struct {
	Port           int           `yaml:"port" min:"1" max:"65535"`
	User           string        `yaml:"user" check:"user"`
	Password       secret.Value  `yaml:"password"`
	SudoPassword   secret.Value  `yaml:"sudoPassword"`
	PrivateKey     secret.Value  `yaml:"privateKey"`
	PrivateKeyPath string        `yaml:"privateKeyPath" check:"local"`
	Passphrase     secret.Value  `yaml:"passphrase"`
	Jump           string        `yaml:"jump" check:"jump"`
	HostKey        string        `yaml:"hostKey" check:"hostKey"`
	HostKeyPolicy  string        `yaml:"hostKeyPolicy" default:"accept-new"`
	Timeout        time.Duration `yaml:"timeout" default:"30" unit:"s" min:"1"`
}

type hostEntry struct {
	Name            string      `yaml:"name"`
	Address         string      `yaml:"address" check:"host"`
	InternalAddress addressPair `yaml:"internalAddress"`
	connection
	Arch   string            `yaml:"arch"`
	Labels map[string]string `yaml:"labels" keys:"labelKey" check:"labelValue"`
	Taints []Taint           `yaml:"taints"`
	Vars   Object            `yaml:"vars"`
}

// hostPaths gives the path of each host's entry, by its name.
type hostPaths map[string]string

func (d *decoder) hosts(c *Cluster, s *clusterSpec) hostPaths {
	if len(s.Hosts) == 0 && len(d.errors) == 0 {
		d.errorf("spec.hosts", "is missing or empty; list at least one host, as - {name: node1, address: 203.0.113.11}")
	}
	paths := hostPaths{}
	for i, entry := range s.Hosts {
		path := item("spec.hosts", i)
		h := d.host(entry, s.SSH, path)
		if other, taken := paths[h.Name]; taken {
			d.errorf(path+".name", "%s is already the name of the host on line %d; give each host its own", h.Name, d.line(other))
		} else if h.Name != "" {
			paths[h.Name] = path
			c.Hosts = append(c.Hosts, h)
		} else {
			d.nameless = true
		}
	}
	return paths
}

func (d *decoder) host(e hostEntry, shared connection, path string) Host {
	h := Host{
		Name:                d.hostName(e.Name, path),
		Address:             e.Address,
		InternalAddress:     e.InternalAddress.v4,
		InternalAddressIPv6: e.InternalAddress.v6,
		Port:                cmp.Or(e.Port, shared.Port),
		User:                cmp.Or(e.User, shared.User),
		Password:            cmp.Or(e.Password, shared.Password),
		SudoPassword:        cmp.Or(e.SudoPassword, shared.SudoPassword, e.Password, shared.Password),
		PrivateKey:          shared.PrivateKey,
		PrivateKeyPath:      shared.PrivateKeyPath,
		Passphrase:          cmp.Or(e.Passphrase, shared.Passphrase),
		Jump:                cmp.Or(e.Jump, shared.Jump),
		HostKey:             cmp.Or(e.HostKey, shared.HostKey),
		HostKeyPolicy:       shared.HostKeyPolicy,
		Timeout:             shared.Timeout,
		Arch:                e.Arch,
		Labels:              e.Labels,
		Taints:              e.Taints,
	}
	if d.stated[path+".privateKey"] || d.stated[path+".privateKeyPath"] {
		h.PrivateKey, h.PrivateKeyPath = e.PrivateKey, e.PrivateKeyPath
	}
	if d.stated[path+".hostKeyPolicy"] {
		h.HostKeyPolicy = e.HostKeyPolicy
	}
	if d.stated[path+".timeout"] {
		h.Timeout = e.Timeout
	}

	addr, err := parseAddr(h.Address)
	switch {
	case h.Address == "" && h.InternalAddress.IsValid():
		h.Address = h.InternalAddress.String()
	case h.Address == "" && h.InternalAddressIPv6.IsValid():
		h.Address = h.InternalAddressIPv6.String()
	case h.Address == "" && d.sound(path):
		d.errorf(path+".address", "is missing; give the address at which SSH reaches the host")
	case err != nil || d.stated[path+".internalAddress"]:
	case addr.Is4():
		h.InternalAddress = addr
	default:
		h.InternalAddressIPv6 = addr
	}
	if d.options.HostsOnly && !h.InternalAddress.IsValid() {
		h.InternalAddress = h.InternalAddressIPv6
	}
	return h
}

func (d *decoder) hostName(written, path string) string {
	name := strings.ToLower(written)
	const maxHostname = 63
	switch {
	case name == "":
		if d.sound(path) {
			d.errorf(path+".name", "is missing; give each host a name")
		}
	case hostRange.MatchString(name):
		d.errorf(path+".name", "a range works only in roleGroups; give each host its own entry")
	case d.options.HostsOnly && !hostPattern.MatchString(name):
		d.errorf(path+".name", "%q is not allowed; use letters, digits, dashes, dots and underscores", written)
	case !d.options.HostsOnly && (!isDomain(name) || len(name) > maxHostname):
		d.errorf(path+".name", "%q cannot name a node; use up to 63 letters, digits, dashes and dots, with a letter or digit at each end", written)
	case name != written:
		d.warnf(path+".name", "%s is read as %s, because node names are in lower case", written, name)
	}
	return name
}

var builtInRoles = []string{RoleControlPlane, "master", RoleWorker, RoleEtcd, RoleRegistry}

// roles expands roleGroups and gives each host its roles.
func (d *decoder) roles(c *Cluster, groups map[string][]string, paths hostPaths) {
	c.RoleGroups = map[string][]string{}
	roles := map[string][]string{}
	budget := 100 * maxRange // over all ranges, so that many of them are no way round the limit
	keys := slices.Sorted(maps.Keys(groups))
	slices.Reverse(keys) // master comes before control-plane, as in KubeKey
	for _, key := range keys {
		role := d.role(key, len(groups[key]) > 0)
		if c.RoleGroups[role] == nil {
			c.RoleGroups[role] = []string{}
		}
		for i, entry := range groups[key] {
			path := item("spec.roleGroups."+key, i)
			names, err := expandRange(strings.ToLower(entry))
			if budget -= len(names); budget < 0 {
				d.errorf(path, "the ranges name too many hosts in all; remove those that repeat")
				return
			}
			if err != nil {
				d.errorf(path, "%v", err)
			}
			var unknown []string
			for _, name := range names {
				if _, known := paths[name]; !known {
					unknown = append(unknown, name)
				} else if !slices.Contains(roles[name], role) {
					roles[name] = append(roles[name], role)
					c.RoleGroups[role] = append(c.RoleGroups[role], name)
				}
			}
			d.unknownHosts(path, unknown, paths)
		}
	}
	for i, h := range c.Hosts {
		c.Hosts[i].Roles = slices.Sorted(slices.Values(roles[h.Name]))
	}
}

func (d *decoder) role(key string, hasHosts bool) string {
	if lower := strings.ToLower(key); slices.Contains(builtInRoles, lower) {
		return canonicalRole(lower)
	}
	if near := Nearest(key, builtInRoles); near != "" && hasHosts && !d.options.HostsOnly {
		d.errorf("spec.roleGroups."+key, "is close to a built-in role; did you mean %s? A role of your own needs a more distinct name", near)
	}
	return key
}

func (d *decoder) unknownHosts(path string, names []string, paths hostPaths) {
	// An entry that could not be read may be the one that is meant.
	switch {
	case len(names) == 0 || !d.sound(path):
	case d.nameless || len(paths) == 0:
		d.failed["spec.roleGroups"] = true
	case len(names) > 1:
		d.errorf(path, "%s and %d more of this range are not in spec.hosts; add them there, or shorten the range", names[0], len(names)-1)
	case strings.ContainsAny(names[0], ", "):
		d.errorf(path, "%q is not in spec.hosts; put each host on its own line, after a dash and a space", names[0])
	default:
		d.errorf(path, "%s is not in spec.hosts; add it there, or correct the name", names[0])
	}
}

const maxRange = 10000

var hostRange = regexp.MustCompile(`^([^\[\]]*)\[(\d+):(\d+)\]([^\[\]]*)$`)

// expandRange turns node[08:10]a into node08a, node09a and node10a.
func expandRange(entry string) ([]string, error) {
	if !strings.ContainsAny(entry, "[]") {
		return []string{entry}, nil
	}
	m := hostRange.FindStringSubmatch(entry)
	if m == nil || len(entry) > 253 {
		return nil, fmt.Errorf("%q is not a range; write one pair of numbers, as in node[1:3]", entry)
	}
	first, errFirst := strconv.Atoi(m[2])
	last, errLast := strconv.Atoi(m[3])
	switch {
	case errFirst != nil || errLast != nil || last-first >= maxRange:
		return nil, fmt.Errorf("%s names more than %d hosts; check its numbers", entry, maxRange)
	case last < first:
		return nil, fmt.Errorf("%s runs backwards; write %s[%s:%s]%s", entry, m[1], m[3], m[2], m[4])
	}
	names := make([]string, last-first+1)
	for i := range names {
		names[i] = fmt.Sprintf("%s%0*d%s", m[1], len(m[2]), first+i, m[4])
	}
	return names, nil
}
