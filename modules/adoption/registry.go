package adoption

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// setting is a value in containerd's config, and the tables and the key that lead to it.
type setting struct {
	path  []string
	value string
}

func (s setting) name() string { return s.path[len(s.path)-1] }

func (s setting) equal(other setting) bool {
	return s.value == other.value && slices.Equal(s.path, other.path)
}

// under returns the registry whose table of that name, such as mirrors, the setting is in.
func (s setting) under(table string) (registry string, found bool) {
	i := slices.Index(s.path, "registry")
	if i < 0 || len(s.path) < i+4 || s.path[i+1] != table {
		return "", false
	}
	return s.path[i+2], true
}

// runtimeSettings lists those that are not empty, in order. A list's items are set apart by spaces.
func runtimeSettings(text string) (all []setting) {
	// The tables are containerd's and its plugins', whose keys kk cannot know.
	type table = map[string]any
	var walk func(path []string, t table)
	walk = func(path []string, t table) {
		for _, key := range slices.Sorted(maps.Keys(t)) {
			at := append(slices.Clone(path), key)
			if inner, isTable := t[key].(table); isTable {
				walk(at, inner)
				continue
			}
			value := fmt.Sprint(t[key])
			if _, isList := t[key].([]any); isList {
				value = strings.Trim(value, "[]")
			}
			if !slices.Contains([]string{"", "0", "false"}, value) {
				all = append(all, setting{at, value})
			}
		}
	}
	var top table
	if toml.Unmarshal([]byte(text), &top) != nil {
		return []setting{{[]string{"what cannot be read"}, "?"}}
	}
	walk(nil, top)
	return all
}

// isCarried reports whether kk's config for containerd has the same, or what stands for it.
func (s setting) isCarried() bool {
	_, isLogin := s.under("configs")
	switch registry, isMirror := s.under("mirrors"); {
	case isMirror:
		return registry == dockerHub || (registry != "*" && !strings.Contains(s.value, " "))
	case isLogin:
		return s.name() != "identitytoken"
	}
	carried := map[string]string{
		"runtime_type": "io.containerd.runc.v2", "config_path": "/etc/containerd/certs.d", "imports": "/etc/containerd/conf.d/*.toml", "BinaryName": cluster.ProgramPath("runc"),
	}
	anyValue := []string{"version", "sandbox_image", "sandbox", "restrict_oom_score_adj", "SystemdCgroup"}
	isRunc := !slices.Contains(s.path, "runtimes") || slices.Contains(s.path, "runc")
	return isRunc && (carried[s.name()] == s.value || slices.Contains(anyValue, s.name()) || slices.Equal(s.path, []string{"root"}))
}

const dockerHub = "docker.io"

// KeepsRuntime says why kk must never replace h's containerd, or is empty.
func (h *Host) KeepsRuntime() string {
	all, defaults := runtimeSettings(h.RuntimeConfig), runtimeSettings(h.RuntimeDefaults)
	var own []string
	for _, s := range all {
		if !s.isCarried() && !slices.ContainsFunc(defaults, s.equal) {
			own = append(own, strings.Join(s.path[max(0, len(s.path)-2):], "."))
		}
	}
	switch {
	case h.Found.Docker:
		// Its pods need one, and Docker is content with kk's.
	case h.HasDocker:
		return "Docker uses it"
	case h.RuntimeElsewhere:
		return "its config is not " + runtimeConfigPath
	case own != nil:
		return "its config has " + strings.Join(own, ", ")
	case !slices.ContainsFunc(all, func(s setting) bool { return s.name() == "SystemdCgroup" }):
		return "it uses the cgroupfs driver"
	}
	return ""
}

// publicRepositories have Kubernetes' images for all, so they are no registry of the site's.
var publicRepositories = []string{
	"registry.k8s.io", "k8s.gcr.io", "kubesphere", "docker.io/kubesphere", "registry.cn-beijing.aliyuncs.com/kubesphereio",
	"registry.aliyuncs.com/google_containers", "registry.cn-hangzhou.aliyuncs.com/google_containers",
}

func (d *Description) describeRegistry() {
	r := &d.Settings.Registry
	switch private, namespace := path.Split(d.Repository); {
	case slices.Contains(publicRepositories, d.Repository):
	case d.Builder != origin.KubeKey || private == "":
		r.Private = d.Repository
	case namespace == "kubesphere":
		r.Private = path.Clean(private)
	default:
		r.Private, r.Namespace = path.Clean(private), namespace
	}
	if d.Repository != "registry.k8s.io" {
		d.replaced("Kubernetes' images come from %s until the first upgrade, and from then on from the artifact, under their makers' names.", d.Repository)
	}
	for _, h := range d.nodes() {
		for _, s := range runtimeSettings(h.RuntimeConfig) {
			d.carry(h, s)
		}
		d.carryDocker(h)
	}
	for _, l := range d.Logins {
		d.unexpressed("The login and the certificates for %s are not in the file. kk adopt takes them from the hosts.", l.Registry)
	}
	if d.Defaults.Kubelet != "" {
		d.noteRuntimes()
	}
}

func (d *Description) noteRuntimes() {
	var replaced []*Host
	kept := map[string][]*Host{}
	for _, h := range d.nodes() {
		if why := h.KeepsRuntime(); why != "" {
			kept[why] = append(kept[why], h)
		} else {
			replaced = append(replaced, h)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(kept)) {
		d.unmanaged("containerd on %s, since %s. Upgrade it yourself.", namesOf(kept[why]), why)
	}
	if replaced != nil {
		d.replaced("containerd %s becomes kk's as each of %s is upgraded, with its images, mirrors and logins.", replaced[0].Containerd, namesOf(replaced))
	}
	if docked := d.those(func(h *Host) bool { return h.Found.Docker }); len(docked) > 0 {
		d.replaced("The pods of %s move from Docker to containerd as each is upgraded, with a copy of Docker's images. Docker and its other containers keep running.", namesOf(docked))
	}
	if files := d.first.RegistryFiles; files != nil {
		d.unexpressed("%s stay where they are, and a new node does not get them.", strings.Join(files, ", "))
	}
}

// carry takes a setting of containerd's into the registry section, if it belongs there.
func (d *Description) carry(h *Host, s setting) {
	r := &d.Settings.Registry
	if registry, isLogin := s.under("configs"); isLogin {
		d.carryLogin(h, registry, s)
	}
	switch registry, isMirror := s.under("mirrors"); {
	case h == d.first && slices.Equal(s.path, []string{"root"}):
		r.DataDir = s.value
	case !isMirror || !s.isCarried():
	case registry == dockerHub:
		for url := range strings.FieldsSeq(strings.ReplaceAll(s.value, "https://registry-1.docker.io", "")) {
			addOnce(&r.Mirrors, url)
		}
	case s.value == "http://"+registry:
		addOnce(&r.Insecure, registry)
	case r.RemoteMirrors == nil:
		r.RemoteMirrors = map[string]config.RemoteMirror{registry: {Endpoint: s.value}}
	default:
		r.RemoteMirrors[registry] = config.RemoteMirror{Endpoint: s.value}
	}
}

func addOnce(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (d *Description) carryLogin(h *Host, registry string, s setting) {
	i := slices.IndexFunc(d.Logins, func(l origin.Login) bool { return l.Registry == registry })
	if i < 0 {
		i, d.Logins = len(d.Logins), append(d.Logins, origin.Login{Registry: registry})
	}
	switch l := &d.Logins[i]; s.name() {
	case "username":
		l.Username = s.value
	case "password":
		l.Password = s.value
	case "auth":
		both, _ := base64.StdEncoding.DecodeString(s.value) // containerd would not log in with it either
		l.Username, l.Password, _ = strings.Cut(string(both), ":")
	case "insecure_skip_verify":
		l.SkipVerify = true
	case "ca_file":
		l.Trust.CA = h.Named[s.value]
	case "cert_file":
		l.Trust.Cert = h.Named[s.value]
	case "key_file":
		l.Trust.Key = h.Named[s.value]
	}
}
