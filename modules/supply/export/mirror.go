package export

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// Mirrors say where to download from in place of the makers. kk never falls
// back from a mirror to the original.
type Mirrors struct {
	// Each maps a host to its stand-in. The key "" is for all other hosts, whose
	// name then becomes the first folder.
	files, images map[string]string
	// china says that the user expects the makers to be out of reach.
	china bool
}

// Only public hosts, so that a private URL or image name is never sent to a third party.
var (
	chinaFileHosts  = []string{"dl.k8s.io", "get.helm.sh", "github.com", "raw.githubusercontent.com"}
	chinaImageHosts = []string{"docker.io", "gcr.io", "ghcr.io", "quay.io", "registry.k8s.io"}
)

// ParseMirrors reads entries of the form [HOST=]URL for files and
// [HOST=]REGISTRY[/PATH] for images. They win over the mirrors of zone.
func ParseMirrors(files, images []string, zone string) (Mirrors, error) {
	m := Mirrors{files: mirrorTable(files), images: mirrorTable(images), china: zone == "cn"}
	for _, to := range m.files {
		if u, err := url.Parse(to); err != nil || u.Host == "" || !slices.Contains([]string{"http", "https"}, u.Scheme) {
			return Mirrors{}, errors.New("a --mirror is not [HOST=]URL\n  Write it like https://mirror.example.com/files.")
		}
	}
	for host, to := range m.images {
		if m.images[host] = strings.TrimPrefix(to, "https://"); to == "" || strings.Contains(m.images[host], "//") {
			return Mirrors{}, fmt.Errorf("--image-mirror %q is not [HOST=]REGISTRY[/PATH]\n  Write it like docker.io=mirror.example.com/hub; for HTTP, set plainHTTP in registry.auths.", to)
		}
	}
	if m.china {
		addZone(m.files, "https://files.m.daocloud.io", chinaFileHosts)
		addZone(m.images, "m.daocloud.io", chinaImageHosts)
	}
	return m, nil
}

func mirrorTable(entries []string) map[string]string {
	table := map[string]string{}
	for _, entry := range entries {
		host, to, named := strings.Cut(entry, "=")
		if !named || strings.Contains(host, "/") {
			host, to = "", entry
		}
		table[host] = strings.TrimSuffix(to, "/")
	}
	return table
}

func addZone(table map[string]string, prefix string, hosts []string) {
	for _, host := range hosts {
		if table[host] == "" && table[""] == "" {
			table[host] = prefix + "/" + host
		}
	}
}

func (m Mirrors) file(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	if to, mirrored := standIn(m.files, u.Host); mirrored {
		return to + u.RequestURI()
	}
	return address
}

func (m Mirrors) repository(name string) string {
	host, rest, _ := strings.Cut(name, "/")
	if to, mirrored := standIn(m.images, host); mirrored {
		return to + "/" + rest
	}
	return name
}

func standIn(table map[string]string, host string) (to string, mirrored bool) {
	if to := table[host]; to != "" {
		return to, true
	}
	all := table[""]
	// What the mirror itself holds needs no mirror.
	own := strings.HasPrefix(all+"/", host+"/") || strings.Contains(all+"/", "//"+host+"/")
	return all + "/" + host, all != "" && !own
}

// warnOfUnmirrored names the hosts of files and charts that KKZONE=cn leaves to
// be reached directly. Its mirror is not known to serve chart repositories.
func (x *export) warnOfUnmirrored() {
	if !x.Mirrors.china || x.Mirrors.files[""] != "" {
		return
	}
	var hosts []string
	for _, item := range x.Items {
		if item.Kind == artifact.KindImage {
			continue
		}
		at, chart, _ := x.locate(item) // its download reports an unknown item
		address := cmp.Or(chart.Repo, at.URL)
		if u, err := url.Parse(address); err == nil && artifact.IsURL(address) && x.Mirrors.files[u.Host] == "" {
			hosts = append(hosts, u.Host)
		}
	}
	if len(hosts) > 0 {
		slices.Sort(hosts)
		x.Warn(fmt.Sprintf("KKZONE=cn has no mirror for %s, so kk goes there directly. If that fails, give --mirror HOST=URL, or set HTTPS_PROXY.", strings.Join(slices.Compact(hosts), ", ")))
	}
}
