// Package hostproxy keeps a host's web proxy, such as one in /etc/environment, from
// the installer's commands. kubeadm would write it into the static pods for good.
package hostproxy

import (
	"context"
	"strings"
)

// Variables are those through which programs learn of a proxy.
var Variables = []string{
	"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy",
	"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY",
}

type hiddenKey struct{}

// Hide returns a context whose commands start without the variables.
func Hide(ctx context.Context) context.Context { return context.WithValue(ctx, hiddenKey{}, true) }

// Show undoes [Hide], for the user's own scripts and the host's package manager.
func Show(ctx context.Context) context.Context { return context.WithValue(ctx, hiddenKey{}, false) }

// Prelude returns the shell text with which a command begins.
func Prelude(ctx context.Context) string {
	if hidden, _ := ctx.Value(hiddenKey{}).(bool); !hidden {
		return ""
	}
	return "unset " + strings.Join(Variables, " ") + "; "
}
