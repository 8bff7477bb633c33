package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"
	"sync"

	"github.com/kubekeel/kubekeel/internal/deadline"
)

// Dialer connects to hosts. They share its keys, known hosts and connections
// to jump hosts. It is safe for concurrent use.
type Dialer struct {
	options Options
	homes   []string
	config  func() sshConfig
	keys    *keyring
	known   *knownHosts
	lucky   luckyKeys
	pace    pace

	mu     sync.Mutex
	closed bool
	conns  map[*Conn]struct{}
	jumps  map[string]*jumpHost
	gates  map[string]mutex
	warned map[string]bool
}

// NewDialer returns a Dialer. It reads no file before the first Dial.
func NewDialer(o Options) *Dialer {
	d := &Dialer{
		options: o, homes: homes(o.Home),
		conns: map[*Conn]struct{}{}, jumps: map[string]*jumpHost{}, gates: map[string]mutex{}, warned: map[string]bool{},
	}
	d.config = sync.OnceValue(func() sshConfig { return loadSSHConfig(d.homes, d.warn) })
	d.keys = &keyring{homes: d.homes, ask: o.AskPassphrase, files: map[keyID]*keyFile{}, agents: map[string]*agentKeys{}}
	d.known = &knownHosts{path: o.KnownHosts, warn: d.warn}
	if o.KnownHosts != "" {
		d.lucky.path = o.KnownHosts + ".logins"
	}
	return d
}

func homes(given string) []string {
	if given != "" {
		return []string{given}
	}
	var dirs []string
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, home)
	}
	if name := os.Getenv("SUDO_USER"); name != "" && os.Geteuid() == 0 {
		if u, err := user.Lookup(name); err == nil {
			dirs = append(dirs, u.HomeDir)
		}
	}
	return slices.Compact(dirs)
}

// Dial logs in to t and becomes root there. Its error is a [*ConnectError].
func (d *Dialer) Dial(ctx context.Context, t Target) (*Conn, error) {
	t.Name = cmp.Or(t.Name, t.Address)
	t.Timeout = deadline.Of(ctx, cmp.Or(max(t.Timeout, 0), defaultTimeout))
	if t.SudoPassword.IsZero() {
		t.SudoPassword = t.Password
	}
	r, err := d.resolve(t)
	if err != nil {
		return nil, connectError(t.Name, err)
	}
	t.User = r.last().user
	c := &Conn{dialer: d, target: t, route: r, state: make(mutex, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())

	d.mu.Lock()
	if d.closed {
		c.cancel()
	}
	d.conns[c] = struct{}{}
	d.mu.Unlock()
	if _, err := c.connected(ctx); err != nil {
		c.Close()
		return nil, connectError(t.Name, err)
	}
	return c, nil
}

// Forget drops the stored key of t and masks those in the user's known_hosts,
// so that the host counts as new.
func (d *Dialer) Forget(t Target) error {
	r, err := d.resolve(t)
	if err != nil || t.Local {
		return err
	}
	if err := d.known.forget(r.last().keyName()); err != nil {
		return fmt.Errorf("forget the host key: %w", err)
	}
	return nil
}

// Close closes every connection that d made.
func (d *Dialer) Close() error {
	d.mu.Lock()
	d.closed = true
	conns := slices.Collect(maps.Keys(d.conns))
	d.mu.Unlock()
	var closing sync.WaitGroup
	for _, c := range conns {
		closing.Go(func() { c.Close() })
	}
	closing.Wait()

	d.mu.Lock()
	jumps := slices.Collect(maps.Values(d.jumps))
	d.mu.Unlock()
	for _, j := range jumps {
		j.close()
	}
	return errors.Join(d.keys.close(), d.known.close())
}

func (d *Dialer) untrack(c *Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.conns, c)
}

func (d *Dialer) warn(msg string) {
	d.mu.Lock()
	seen := d.warned[msg]
	d.warned[msg] = true
	d.mu.Unlock()
	if !seen && d.options.Warn != nil {
		d.options.Warn(msg)
	}
}
