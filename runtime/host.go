package runtime

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/kubekeel/kubekeel/internal/cut"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Host is one machine: its entry in the file and, once connected, its facts.
type Host struct {
	config.Host
	// Facts is set by Connect.
	Facts Facts

	runtime    *Runtime
	local      bool
	connecting sync.Mutex
	err        error
	conn       atomic.Pointer[remote.Conn]
}

// Connect logs in, elevates and reads the facts. It does nothing if that has
// been done. A pipeline connects its hosts by itself.
func (h *Host) Connect(ctx context.Context) (err error) {
	h.connecting.Lock()
	defer h.connecting.Unlock()
	defer func() { h.err = err }()
	if h.Conn() != nil {
		return nil
	}
	conn, err := h.runtime.dialer.Dial(ctx, h.target())
	if err != nil {
		return err
	}
	if h.Facts, err = readFacts(ctx, conn); err != nil {
		_ = conn.Close()
		return err
	}
	h.conn.Store(conn)
	return nil
}

// Err returns the error of the last Connect, or nil.
func (h *Host) Err() error {
	h.connecting.Lock()
	defer h.connecting.Unlock()
	return h.err
}

// Conn returns the connection, which is nil before Connect.
func (h *Host) Conn() *remote.Conn { return h.conn.Load() }

// Runtime returns the Runtime that h belongs to.
func (h *Host) Runtime() *Runtime { return h.runtime }

// Run runs a command as root. Unlike [remote.Conn.Run], it returns an
// [*ExitError] when the command exits with a status other than 0.
func (h *Host) Run(ctx context.Context, cmd remote.Command) (remote.Output, error) {
	out, err := h.Conn().Run(ctx, cmd)
	return h.judge(cmd, out, err)
}

// RunInOrder is [remote.Conn.RunInOrder] with the errors of [Host.Run].
func (h *Host) RunInOrder(ctx context.Context, commands []remote.Command, ended func(remote.Output, error)) {
	left := commands
	h.Conn().RunInOrder(ctx, commands, func(out remote.Output, err error) {
		ended(h.judge(left[0], out, err))
		left = left[1:]
	})
}

func (h *Host) judge(cmd remote.Command, out remote.Output, err error) (remote.Output, error) {
	secrets := h.runtime.Secrets()
	if out.Truncated {
		out.Stdout, out.Stderr = withoutHalves(secrets, out.Stdout), withoutHalves(secrets, out.Stderr)
	}
	switch {
	case err != nil:
		return out, &unfinishedError{command: cmd.String(), output: out, cause: err, secrets: secrets}
	case out.ExitCode != 0:
		return out, &ExitError{Command: cmd.String(), Output: out, secrets: secrets}
	}
	return out, nil
}

// withoutHalves masks a long stream while it is still known where it was cut: half a secret matches no mask.
func withoutHalves(secrets *secret.Mask, stream []byte) []byte {
	at := len(stream) - cut.Tail
	if at <= 0 {
		return stream
	}
	return []byte(secrets.RedactCut(string(stream[:at]), string(stream[at:])))
}

// Forget drops the host's stored key, so that a reinstalled host is accepted.
func (h *Host) Forget() error { return h.runtime.dialer.Forget(h.target()) }

func (h *Host) disconnect() error {
	if conn := h.conn.Swap(nil); conn != nil {
		return conn.Close()
	}
	return nil
}

func (h *Host) target() remote.Target {
	return remote.Target{
		Name:           h.Name,
		Address:        h.Address,
		Port:           h.Port,
		User:           h.User,
		Password:       h.Password,
		SudoPassword:   h.SudoPassword,
		PrivateKey:     h.PrivateKey,
		PrivateKeyPath: h.PrivateKeyPath,
		Passphrase:     h.Passphrase,
		Jump:           h.Jump,
		HostKey:        h.HostKey,
		HostKeyPolicy:  remote.HostKeyPolicy(h.HostKeyPolicy),
		Timeout:        h.Timeout,
		Local:          h.local,
	}
}
