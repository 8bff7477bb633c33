package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"
)

// A jumpHost is the one connection that all hosts behind it share.
type jumpHost struct {
	dialling singleflight.Group
	ctx      context.Context
	cancel   context.CancelFunc

	// Only the function in dialling uses these.
	client  *client
	refused error
}

func (d *Dialer) jumpClient(ctx context.Context, r route) (*client, error) {
	d.mu.Lock()
	j := d.jumps[r.String()]
	if j == nil && !d.closed {
		j = &jumpHost{}
		j.ctx, j.cancel = context.WithCancel(context.Background())
		d.jumps[r.String()] = j
	}
	d.mu.Unlock()
	if j == nil {
		return nil, errClosed
	}
	return await(ctx, func() (*client, error) {
		c, err, _ := j.dialling.Do("", func() (any, error) { return j.connect(d, r) })
		return c.(*client), err
	})
}

func (j *jumpHost) connect(d *Dialer, r route) (*client, error) {
	if j.refused != nil || (j.client != nil && j.client.lost() == nil) {
		return j.client, j.refused
	}
	c, err := d.connect(j.ctx, r)
	if err != nil {
		own := connectError("", err)
		own.Err = fmt.Errorf("jump host %s: %w", r.last(), own.Err)
		if own.permanent {
			j.refused = own // or each host behind it would try the wrong password
		}
		return nil, own
	}
	j.client = c
	stop := context.AfterFunc(j.ctx, func() { c.Close() })
	context.AfterFunc(c.ctx, func() { stop() })
	return c, nil
}

func (j *jumpHost) close() { j.cancel() }

// An opener opens the byte stream to an SSH server.
type opener func(ctx context.Context) (net.Conn, error)

// opener logs in to the jump hosts of r, and returns the way to its last hop.
func (d *Dialer) opener(ctx context.Context, r route) (opener, error) {
	h := r.last()
	switch {
	case len(r) > 1:
		_, err := d.jumpClient(ctx, r[:len(r)-1])
		return func(ctx context.Context) (net.Conn, error) { return d.forward(ctx, r) }, err
	case h.proxyCommand != "":
		return func(context.Context) (net.Conn, error) { return startProxy(h.proxyCommand) }, nil
	}
	return func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", h.addr())
	}, nil
}

// forward connects from the last jump host of r to its last hop.
func (d *Dialer) forward(ctx context.Context, r route) (net.Conn, error) {
	addr := r.last().addr()
	for again := true; ; again = false {
		via, err := d.jumpClient(ctx, r[:len(r)-1])
		if err != nil {
			return nil, err
		}
		far, err := via.DialContext(ctx, "tcp", addr)
		denied, answered := errors.AsType[*ssh.OpenChannelError](err)
		switch {
		case err == nil:
			return interruptible(far), nil
		case answered && denied.Reason == ssh.Prohibited:
			return nil, refusal(fmt.Errorf("the jump host refuses to forward to %s", addr), "Check AllowTcpForwarding and PermitOpen in its sshd_config.")
		case answered || ctx.Err() != nil || !again:
			return nil, err
		}
		via.Close() // it was dead already
	}
}

// A proxyConn is the stdin and stdout of a ProxyCommand.
type proxyConn struct {
	net.Conn
	stop   context.CancelFunc
	stderr *clip
}

func startProxy(command string) (net.Conn, error) {
	ctx, stop := context.WithCancel(context.Background())
	near, far := net.Pipe()
	p := &proxyConn{Conn: near, stop: stop, stderr: &clip{limit: 4 << 10}}
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+command)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = far, p.stderr, time.Second
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, err
	}
	go pump(stdin, far)
	go func() {
		_ = cmd.Wait() // its stderr says more than its status
		far.Close()
	}()
	return p, nil
}

func (p *proxyConn) Read(b []byte) (int, error) {
	n, err := p.Conn.Read(b)
	if err != nil {
		if said := strings.TrimSpace(p.stderr.String()); said != "" {
			err = fmt.Errorf("ProxyCommand: %s", said)
		}
	}
	return n, err
}

func (p *proxyConn) Close() error {
	p.stop()
	return p.Conn.Close()
}

// interruptible returns c such that Close ends a Read at once. A forward's own
// Close waits for the jump host, which may be the one that is silent.
func interruptible(c net.Conn) net.Conn {
	near, far := net.Pipe()
	go pump(far, c)
	go pump(c, far)
	return near
}

func pump(to io.WriteCloser, from io.Reader) {
	_, _ = io.Copy(to, from) // the reader of to sees the end
	to.Close()
}
