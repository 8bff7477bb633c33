package client

import (
	"fmt"

	"github.com/kubekeel/kubekeel/modules/download"
)

// Error is a failed request to a registry. It says which layer failed.
type Error struct {
	Registry string
	Fault    download.Fault
	Err      error
}

func (e *Error) Error() string {
	auth := "registry.auths." + e.Registry
	var what, remedy string
	switch e.Fault {
	case download.FaultDNS:
		what, remedy = "DNS does not find "+e.Registry, "Check the name, or add it to DNS or /etc/hosts."
	case download.FaultConnection:
		what, remedy = "cannot connect to "+e.Registry, "Check that the registry runs, and that no firewall or proxy is in the way."
	case download.FaultTLS:
		what = "TLS with " + e.Registry + " failed"
		remedy = "Give its CA in " + auth + ".caFile, any client certificate in certFile and keyFile, or set plainHTTP if it has no TLS."
	case download.FaultLogin:
		what = e.Registry + " refused the login"
		remedy = "Check the username and password in " + auth + ". Some registries also answer so for a project or image that does not exist."
	case download.FaultAbsent:
		what, remedy = e.Registry+" does not have the image", "Check its name and tag. To fill your own registry, run kk artifact images push."
	default:
		what, remedy = e.Registry+" failed", "Run the same command again; if it fails alike, read the registry's log."
	}
	return fmt.Sprintf("%s: %v\n  %s", what, e.Err, remedy)
}

func (e *Error) Unwrap() error { return e.Err }
