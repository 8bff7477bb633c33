package remote

import (
	"errors"
	"fmt"
)

// ErrLost is wrapped by the error of an operation that lost its connection
// midway. The next call reconnects.
var ErrLost = errors.New("connection lost")

var errClosed = errors.New("the connection is closed")

// ConnectError means that a host could not be reached, logged in to, elevated
// on or trusted.
type ConnectError struct {
	Host string
	Err  error

	remedy        string
	permanent     bool
	wrongPassword bool
}

// Error gives the cause and, on a second line, the remedy.
func (e *ConnectError) Error() string {
	if e.remedy == "" {
		return e.Err.Error()
	}
	return e.Err.Error() + "\n  " + e.remedy
}

func (e *ConnectError) Unwrap() error { return e.Err }

// Permanent reports whether trying again cannot help.
func (e *ConnectError) Permanent() bool { return e.permanent }

// refusal returns a permanent error.
func refusal(cause error, remedy string) *ConnectError {
	return &ConnectError{Err: cause, remedy: remedy, permanent: true}
}

// wrongPassword returns a refusal that could lock the account if it were repeated.
func wrongPassword(cause error, remedy string) *ConnectError {
	return &ConnectError{Err: cause, remedy: remedy, permanent: true, wrongPassword: true}
}

// connectError returns err as a ConnectError of its own for host; hosts behind
// one jump host share the original.
func connectError(host string, err error) *ConnectError {
	own := ConnectError{Err: err}
	if known, ok := errors.AsType[*ConnectError](err); ok {
		own = *known
	}
	own.Host = host
	return &own
}

// LockedError means that another run holds the host.
type LockedError struct{ Holder string }

func (e *LockedError) Error() string {
	return fmt.Sprintf("another run is changing this host: %s\n  Wait for it to end, then run the same command again.", e.Holder)
}

// Permanent reports true: a run does not queue behind another.
func (*LockedError) Permanent() bool { return true }

// formatError means that the host record has a format this kk does not know.
type formatError struct{ found string }

func (e formatError) Error() string {
	return fmt.Sprintf("the record in /var/lib/kubekeel has format %q, and this kk knows only format 1\n  A newer kk wrote it: use that version or a later one.", e.found)
}

func (formatError) Permanent() bool { return true }
