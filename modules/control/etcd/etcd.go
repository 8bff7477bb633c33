// Package etcd runs etcd as a service, and reads and changes the members of
// any etcd that a cluster has. No function here lets a step cost the quorum.
package etcd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Where the service's files are, as in KubeKey.
const (
	EnvPath   = "/etc/etcd.env"
	CertDir   = "/etc/ssl/etcd/ssl"
	CAPath    = CertDir + "/ca.pem"
	CAKeyPath = CertDir + "/ca-key.pem"

	unitPath = "/etc/systemd/system/etcd.service"
	// kubeadmCertDir is where kubeadm keeps the certificates of its etcd.
	kubeadmCertDir = pki.Dir + "etcd"
)

// Hosts selects the hosts that have etcdctl: those that are to be members or,
// for an external etcd, the control planes.
func Hosts(s *cluster.State) task.Selector { return task.Role(role(s)) }

// First selects the first of [Hosts], on which a new etcd starts.
func First(s *cluster.State) task.Selector { return first(Hosts(s)) }

func role(s *cluster.State) string {
	if s.Etcd.Type == config.EtcdKubeKey {
		return config.RoleEtcd
	}
	return config.RoleControlPlane
}

// serviceHosts selects the hosts on which kk itself runs etcd.
func serviceHosts(s *cluster.State) task.Selector {
	return Hosts(s).Where(func(h *runtime.Host) bool { return s.Etcd.Type == config.EtcdKubeKey && s.Host(h).Seen })
}

// Name returns the name of h's member.
func Name(s *cluster.State, h config.Host) string {
	if s.Etcd.Type == config.EtcdKubeKey {
		return "etcd-" + h.Name
	}
	return h.Name
}

// PeerURL is where the other members reach h's.
func PeerURL(s *cluster.State, h config.Host) string { return url(h.InternalAddress, s.Etcd.PeerPort) }

// ClientURL is where clients reach h's member.
func ClientURL(s *cluster.State, h config.Host) string { return url(h.InternalAddress, s.Etcd.Port) }

func url(address netip.Addr, port int) string {
	return "https://" + netip.AddrPortFrom(address, uint16(port)).String()
}

// ForAPIServer returns how a control plane reaches etcd, with paths on that
// host. It is nil when kubeadm runs etcd.
func ForAPIServer(s *cluster.State) *config.ExternalEtcd {
	access := config.ExternalEtcd{CAFile: CAPath, CertFile: certPath(apiClient), KeyFile: keyPath(apiClient)}
	switch given := s.Etcd.External; s.Etcd.Type {
	case config.EtcdKubeadm:
		return nil
	case config.EtcdExternal:
		access.Endpoints = given.Endpoints
		if given.CAFile == "" {
			access.CAFile = ""
		}
		if given.CertFile == "" {
			access.CertFile, access.KeyFile = "", ""
		}
	default:
		access.Endpoints = endpoints(s)
	}
	return &access
}

// endpoints keeps the live cluster's order, and its members that the file does
// not list, so that only a change of members restarts the API servers.
func endpoints(s *cluster.State) []string {
	var urls []string
	if s.Live != nil {
		urls = slices.Clone(s.Live.EtcdEndpoints)
	}
	for _, h := range s.Leaving {
		urls = slices.DeleteFunc(urls, func(u string) bool { return u == ClientURL(s, h) })
	}
	for _, h := range s.HostsWith(config.RoleEtcd) {
		if s.Leaving == nil && !slices.Contains(urls, ClientURL(s, h)) {
			urls = append(urls, ClientURL(s, h))
		}
	}
	return urls
}

// forCtl returns how etcdctl on h reaches etcd: through h's own member, if it has one.
func forCtl(s *cluster.State, h config.Host) config.ExternalEtcd {
	own := []string{url(cluster.Loopback, s.Etcd.Port)}
	switch s.Etcd.Type {
	case config.EtcdKubeKey:
		return config.ExternalEtcd{Endpoints: own, CAFile: CAPath, CertFile: certPath("admin-" + h.Name), KeyFile: keyPath("admin-" + h.Name)}
	case config.EtcdKubeadm:
		const client = kubeadmCertDir + "/healthcheck-client"
		return config.ExternalEtcd{Endpoints: own, CAFile: kubeadmCertDir + "/ca.crt", CertFile: client + ".crt", KeyFile: client + ".key"}
	}
	return *ForAPIServer(s)
}

// Command returns a command line of etcdctl for one of [Hosts]. It talks to
// that host's member, or to the first endpoint of an external etcd.
func Command(s *cluster.State, h config.Host, args ...string) []string {
	access := forCtl(s, h)
	access.Endpoints = access.Endpoints[:1]
	return command(s, access, args)
}

func command(s *cluster.State, access config.ExternalEtcd, args []string) []string {
	line := []string{s.ProgramPath("etcdctl"), "--endpoints=" + strings.Join(access.Endpoints, ",")}
	if access.CAFile != "" {
		line = append(line, "--cacert="+access.CAFile)
	}
	if access.CertFile != "" {
		line = append(line, "--cert="+access.CertFile, "--key="+access.KeyFile)
	}
	return append(line, args...)
}

// Ctl runs etcdctl on one of [Hosts] and returns what it printed. Where it is
// not installed, the error wraps [action.ErrNotYet].
func Ctl(ctx context.Context, s *cluster.State, h *runtime.Host, args ...string) ([]byte, error) {
	return run(ctx, h, command(s, forCtl(s, h.Host), args))
}

// DialTimeout is the flag for how long etcdctl may take to connect.
func DialTimeout(ctx context.Context) string {
	return "--dial-timeout=" + deadline.Seconds(ctx, 2*time.Second)
}

func run(ctx context.Context, h *runtime.Host, line []string) ([]byte, error) {
	var stdout bytes.Buffer
	_, err := h.Run(ctx, remote.Command{Args: append(line, DialTimeout(ctx), "--command-timeout="+deadline.Seconds(ctx, 5*time.Second)), Stdout: &stdout})
	exit, failed := errors.AsType[*runtime.ExitError](err)
	switch {
	case !failed:
	case exit.Output.ExitCode == 127:
		err = fmt.Errorf("%w: %s lacks etcdctl", action.ErrNotYet, h.Name)
	default:
		err = fmt.Errorf("etcdctl on %s: %s", h.Name, complaint(exit.Output.Stderr))
	}
	return stdout.Bytes(), err
}

// complaint drops the client library's log, which comes before etcdctl's own words.
func complaint(stderr []byte) string {
	text := strings.TrimSpace(string(stderr))
	if i := strings.LastIndex(text, "Error: "); i >= 0 {
		last := text[i+len("Error: "):]
		// "context deadline exceeded" hides the cause, which only that log has.
		if _, cause, ok := strings.Cut(text[:i], "desc = "); ok && strings.Contains(last, "deadline") {
			cause, _, _ = strings.Cut(cause, "\n")
			return strings.NewReplacer(`\"`, "", `"}`, "").Replace(cause)
		}
		return last
	}
	return text
}
