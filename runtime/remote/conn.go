package remote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
)

// Conn is a connection to a host, as root. It is safe for concurrent use, and
// reconnects on the first call after a loss.
type Conn struct {
	dialer *Dialer
	target Target
	route  route

	ctx    context.Context // ends on Close
	cancel context.CancelFunc

	state   mutex // guards the three below
	link    *link
	holder  string
	refused error // a wrong password, which is not tried again

	// Removals may delete the record and folders, so they exclude additions.
	record sync.RWMutex
}

// User returns the login user.
func (c *Conn) User() string { return c.target.User }

// Address returns the host name or IP address that is dialled, after ~/.ssh/config.
func (c *Conn) Address() string { return c.route.last().host }

// Jump returns the chain of jump hosts as for ssh -J, or "".
func (c *Conn) Jump() string { return c.route.jump() }

// connected returns a live link.
func (c *Conn) connected(ctx context.Context) (*link, error) {
	if c.state.lock(ctx) != nil {
		return nil, ctx.Err()
	}
	defer c.state.unlock()
	return c.reconnect(ctx)
}

func (c *Conn) reconnect(parent context.Context) (*link, error) {
	if c.ctx.Err() != nil {
		return nil, errClosed
	}
	if c.refused != nil {
		return nil, c.refused
	}
	old := c.link
	if old != nil {
		if old.alive() {
			return old, nil
		}
		old.drop()
	}
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	l, err := c.open(ctx)
	if err != nil {
		if parent.Err() != nil {
			err = &ConnectError{Err: fmt.Errorf("still connecting: %w", parent.Err())}
		}
		failed := connectError(c.target.Name, err)
		if failed.wrongPassword {
			c.refused = failed
		}
		return nil, failed
	}
	if old != nil {
		// The host may not know yet that the old connection is dead.
		_, err = l.call(ctx, Quote("evict", old.id))
	}
	if err == nil && c.holder != "" {
		err = l.lock(ctx, c.holder)
	}
	if err != nil {
		l.shutDown()
		return nil, err
	}
	c.link = l
	return l, nil
}

func (c *Conn) open(ctx context.Context) (*link, error) {
	if c.target.Local {
		return newLink(ctx, &local{}, c.target)
	}
	client, err := c.dialer.connect(ctx, c.route)
	if err != nil {
		return nil, err
	}
	return newLink(ctx, client, c.target)
}

// Lock makes this the only run that changes the host, until Close. If another
// holds the lock, the error is a [*LockedError] with the holder that it gave.
func (c *Conn) Lock(ctx context.Context, holder string) error {
	holder = cmp.Or(strings.Join(strings.Fields(strings.ReplaceAll(holder, "\x00", " ")), " "), "an unnamed run")
	if c.state.lock(ctx) != nil {
		return ctx.Err()
	}
	defer c.state.unlock()
	l, err := c.reconnect(ctx)
	if err != nil || c.holder != "" {
		return err
	}
	// A run that locks is likely to send files.
	l.startUploader()
	if err := l.lock(ctx, holder); err != nil {
		return err
	}
	c.holder = holder
	return nil
}

// DialContext connects to addr from the host, through an SSH forward.
func (c *Conn) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	l, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := l.DialContext(ctx, network, addr)
	if err != nil && !l.alive() {
		return nil, l.lostError()
	}
	return conn, err
}

// Close ends running commands, removes kk's scratch files and releases the lock.
func (c *Conn) Close() error {
	c.cancel()
	c.state <- struct{}{}
	defer c.state.unlock()
	if c.link != nil {
		c.link.shutDown()
		c.link = nil
	}
	c.dialer.untrack(c)
	return nil
}
