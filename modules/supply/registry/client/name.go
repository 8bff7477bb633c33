package client

import (
	"cmp"
	"net/url"
	"strings"
)

// Name is an image's name, in its parts.
type Name struct {
	// Repository begins with the registry.
	Repository  string
	Tag, Digest string
}

// ParseName completes a name as containerd does: busybox is docker.io/library/busybox:latest.
func ParseName(image string) Name {
	var n Name
	n.Repository, n.Digest, _ = strings.Cut(image, "@")
	if i := strings.LastIndexByte(n.Repository, ':'); i > strings.LastIndexByte(n.Repository, '/') {
		n.Repository, n.Tag = n.Repository[:i], n.Repository[i+1:]
	} else if n.Digest == "" {
		n.Tag = "latest"
	}
	host, path, found := strings.Cut(n.Repository, "/")
	switch {
	case !found, !strings.ContainsAny(host, ".:") && host != "localhost":
		host, path = "docker.io", n.Repository
	case host == "index.docker.io":
		host = "docker.io"
	}
	if host == "docker.io" && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	n.Repository = host + "/" + path
	return n
}

// Reference is what to ask the registry for.
func (n Name) Reference() string { return cmp.Or(n.Digest, n.Tag) }

func (n Name) String() string {
	text := n.Repository
	if n.Tag != "" {
		text += ":" + n.Tag
	}
	if n.Digest != "" {
		text += "@" + n.Digest
	}
	return text
}

// Hostname returns the host of host[:port][/path].
func Hostname(registry string) string {
	host, _, _ := strings.Cut(registry, "/")
	return (&url.URL{Host: host}).Hostname()
}
