package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/kubekeel/kubekeel/modules/supply/download"
)

// Error is a failed request to a registry. It says which layer failed, and at which host.
type Error struct {
	Registry string
	Fault    download.Fault
	Err      error

	// source says that images were being taken from the registry, so a mirror could stand in.
	source bool
	// anonymous says that the request carried no login.
	anonymous    bool
	loginProblem string
}

func (e *Error) Error() string {
	what, remedy := e.describe()
	text := fmt.Sprintf("%s: %v", what, e.Err)
	if e.loginProblem != "" {
		text += "; kk sent no login, because " + e.loginProblem
	}
	return text + "\n  " + remedy
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) describe() (what, remedy string) {
	auth := "registry.auths." + e.Registry
	host := cmp.Or(download.HostOf(e.Err), e.Registry)
	where := host
	if host != e.Registry {
		where = fmt.Sprintf("%s (where %s sent kk)", host, e.Registry)
	}
	if proxy, ok := errors.AsType[*download.ProxyError](e.Err); ok {
		mirror := "a registry host in roleGroups"
		if e.source {
			mirror = "--image-mirror"
		}
		return "the proxy does not connect to " + where, proxy.Remedy(mirror)
	}
	switch e.Fault {
	case download.FaultDNS:
		return "DNS does not find " + where, "Check the name, or add it to DNS or /etc/hosts."
	case download.FaultConnection:
		return "cannot connect to " + where, "Check that the registry runs, and that no firewall or proxy is in the way."
	case download.FaultTLS:
		return "TLS with " + where + " failed", "Give its CA in " + auth + ".caFile, any client certificate in certFile and keyFile, or set plainHTTP if it has no TLS."
	case download.FaultLogin:
		return e.describeRefusal(where, auth)
	case download.FaultAbsent:
		return e.Registry + " does not have the image", "Check its name and tag. To fill your own registry, run kk artifact images push."
	case download.FaultRateLimit:
		remedy = "Run the same command again later; what has arrived is kept."
		if e.source {
			remedy += " Or use --image-mirror, or a login in " + auth + ", which often has a higher limit."
		}
		return "the rate limit of " + where + " is reached", remedy
	}
	return where + " failed", "Run the same command again; if it fails alike, read the registry's log."
}

func (e *Error) describeRefusal(where, auth string) (what, remedy string) {
	const perhapsAbsent = " Some registries also answer so for a project or image that does not exist."
	giveLogin := "give a login in " + auth + "."
	if e.loginProblem != "" {
		giveLogin = "mend Docker's login, or " + giveLogin
	}
	forbidden := download.StatusOf(e.Err).Code == http.StatusForbidden
	switch {
	case !e.anonymous:
		return e.Registry + " refused the login", "Check the username and password in " + auth + "." + perhapsAbsent
	case forbidden && e.source:
		return where + " refused the request", "It, or a proxy, may block this network or country: use --image-mirror. If the image is private, " + giveLogin + perhapsAbsent
	}
	return where + " wants a login", "Check the image's name, and " + giveLogin + perhapsAbsent
}
