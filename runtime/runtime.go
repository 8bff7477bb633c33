// Package runtime holds the hosts that a pipeline works on: their roles, the
// facts read from them, and one SSH connection to each.
package runtime

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Runtime is a set of hosts. It dials none until [Host.Connect] asks.
type Runtime struct {
	cluster *config.Cluster
	hosts   []*Host
	byName  map[string]*Host
	dialer  *remote.Dialer
	secrets secret.Mask
}

// Options are the workstation's side of a Runtime.
type Options struct {
	// WorkDir keeps the keys of new hosts, in the file known_hosts.
	WorkDir string
	// Home is the folder that holds .ssh. Empty means the user's.
	Home string
	// Local makes every host this machine, reached without SSH.
	Local bool
	// AskPassphrase unlocks an encrypted key. Nil means that nobody can be asked.
	AskPassphrase func(keyPath string) (secret.Value, error)
	// Warn receives warnings about logins, such as unchecked host keys.
	Warn func(message string)
}

// New returns a Runtime for the hosts of c.
func New(c *config.Cluster, o Options) *Runtime {
	rt := &Runtime{
		cluster: c,
		byName:  make(map[string]*Host, len(c.Hosts)),
		dialer: remote.NewDialer(remote.Options{
			KnownHosts:    filepath.Join(o.WorkDir, "known_hosts"),
			Home:          o.Home,
			AgentSocket:   os.Getenv("SSH_AUTH_SOCK"),
			AskPassphrase: o.AskPassphrase,
			Warn:          o.Warn,
		}),
	}
	rt.secrets.Add(c.Secrets()...)
	for _, spec := range c.Hosts {
		h := &Host{Host: spec, runtime: rt, local: o.Local}
		rt.hosts = append(rt.hosts, h)
		rt.byName[h.Name] = h
	}
	return rt
}

// ForHosts returns a Runtime for a program that has no Cluster file. Each host
// needs a name of its own and an address; its Roles need no group.
func ForHosts(hosts []config.Host, o Options) (*Runtime, error) {
	for i, h := range hosts {
		if h.Name == "" || h.Address == "" {
			return nil, fmt.Errorf("host %d lacks a Name or an Address", i+1)
		}
	}
	rt := New(&config.Cluster{Hosts: slices.Clone(hosts)}, o)
	for _, h := range rt.hosts {
		if rt.byName[h.Name] != h {
			return nil, errors.Join(fmt.Errorf("two hosts are named %s", h.Name), rt.Close())
		}
	}
	return rt, nil
}

// Hosts returns every host, in the file's order.
func (rt *Runtime) Hosts() []*Host { return slices.Clone(rt.hosts) }

// Host returns the host of that name, or nil.
func (rt *Runtime) Host(name string) *Host { return rt.byName[name] }

// Role returns the hosts that have the role, in the order of its group.
func (rt *Runtime) Role(role string) []*Host {
	var hosts []*Host
	for _, spec := range rt.cluster.HostsWith(role) {
		hosts = append(hosts, rt.byName[spec.Name])
	}
	return hosts
}

// Secrets is the mask that all output passes through. It starts with the
// file's secrets; add any that a run makes or reads.
func (rt *Runtime) Secrets() *secret.Mask { return &rt.secrets }

// Close ends every connection, and with it this run's locks.
func (rt *Runtime) Close() error {
	closed := make(chan error)
	for _, h := range rt.hosts {
		go func() { closed <- h.disconnect() }()
	}
	var errs []error
	for range rt.hosts {
		errs = append(errs, <-closed)
	}
	return errors.Join(append(errs, rt.dialer.Close())...)
}
