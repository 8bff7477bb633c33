package remote

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"sync"
)

// local is the transport to this machine.
type local struct {
	net.Dialer

	mu     sync.Mutex
	stdins []io.Closer
}

func (l *local) start() (process, error) {
	cmd := exec.Command("sh", "-c", loader)
	if err := detach(cmd); err != nil {
		return process{}, err
	}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return process{}, err
	}
	if err := cmd.Start(); err != nil {
		return process{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stdins = append(l.stdins, stdin)
	return process{stdin: stdin, stdout: stdout, stderr: stderr, release: func() { _ = cmd.Wait() }}, nil
}

func (*local) startSFTP() (process, error) { return process{}, errors.ErrUnsupported }

func (*local) lost() error { return nil }

func (l *local) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, stdin := range l.stdins {
		stdin.Close()
	}
	return nil
}
