package remote

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

const keepAliveRequest = "keepalive@openssh.com"

// A client is an SSH connection that ends when the server falls silent.
type client struct {
	*ssh.Client
	ctx context.Context
	end context.CancelCauseFunc
}

func newClient(c *ssh.Client, wire *watchedConn, timeout time.Duration) *client {
	ctx, end := context.WithCancelCause(context.Background())
	cl := &client{Client: c, ctx: ctx, end: end}
	go func() { end(c.Wait()) }()
	go cl.keepAlive(wire, timeout)
	return cl
}

// acknowledged answers the list of host keys that follows a login. Until its first command
// sshd uses Nagle's algorithm, and would hold the next packet for TCP's delayed acknowledgement.
func acknowledged(conn ssh.Conn, requests <-chan *ssh.Request) <-chan *ssh.Request {
	passed := make(chan *ssh.Request)
	go func() {
		defer close(passed)
		for r := range requests {
			if r.Type == "hostkeys-00@openssh.com" {
				_, _, _ = conn.SendRequest(keepAliveRequest, false, nil)
			}
			passed <- r
		}
	}()
	return passed
}

// keepAlive takes any byte for a sign of life: behind a large upload on a slow
// link, the reply to a probe can be late while the host is well.
func (c *client) keepAlive(wire *watchedConn, timeout time.Duration) {
	const checks = 8
	tick := time.NewTicker(max(timeout/checks, time.Millisecond))
	defer tick.Stop()
	var probing atomic.Bool
	for quiet := 0; ; {
		select {
		case <-c.ctx.Done():
			return
		case <-tick.C:
		}
		if quiet++; wire.heard.Swap(false) {
			quiet = 0
		} else if quiet == checks-1 {
			c.end(silence(timeout))
			c.Client.Close()
			return
		} else if probing.CompareAndSwap(false, true) {
			go func() {
				defer probing.Store(false)
				_, _, _ = c.SendRequest(keepAliveRequest, true, nil)
			}()
		}
	}
}

func (c *client) lost() error { return context.Cause(c.ctx) }

func (c *client) Close() error {
	c.end(net.ErrClosed)
	return c.Client.Close()
}

func (c *client) start() (process, error) {
	// The script follows at once, with no wait for a reply: the shell's own answer says more.
	return c.session("exec", "exec sh -c '"+loader+"'", false)
}

func (c *client) startSFTP() (process, error) { return c.session("subsystem", "sftp", true) }

func (c *client) session(kind, what string, wantReply bool) (process, error) {
	ch, requests, err := c.OpenChannel("session", nil)
	if err != nil {
		return process{}, err
	}
	go ssh.DiscardRequests(requests)
	ok, err := ch.SendRequest(kind, wantReply, ssh.Marshal(struct{ What string }{what}))
	if err == nil && wantReply && !ok {
		err = errors.New("sshd refused the request")
	}
	if err != nil {
		ch.Close()
		return process{}, err
	}
	kill := func() { _, _ = ch.SendRequest("signal", false, ssh.Marshal(struct{ Name string }{"KILL"})) }
	return process{stdin: halfCloser{ch}, stdout: ch, stderr: ch.Stderr(), release: func() { ch.Close() }, kill: kill}, nil
}

// halfCloser closes only the sending side of a channel.
type halfCloser struct{ ssh.Channel }

func (h halfCloser) Close() error { return h.CloseWrite() }

// A watchedConn notes that bytes have arrived.
type watchedConn struct {
	net.Conn
	heard atomic.Bool
	// sent, if set, counts the bytes that leave.
	sent *atomic.Int64
}

func (w *watchedConn) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	if w.sent != nil {
		w.sent.Add(int64(n))
	}
	return n, err
}

func (w *watchedConn) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.heard.Store(true)
	}
	return n, err
}
