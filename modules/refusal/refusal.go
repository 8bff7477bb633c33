// Package refusal holds the errors with which kk declines to start. They are
// returned before any host is changed, and have exit codes of their own.
package refusal

import "fmt"

// Error says that the hosts or the cluster are not fit for the operation.
type Error struct{ Reason, Remedy string }

// New returns an [*Error].
func New(remedy, format string, args ...any) error {
	return &Error{Reason: fmt.Sprintf(format, args...), Remedy: remedy}
}

func (e *Error) Error() string { return e.Reason + "\n  " + e.Remedy }

// Permanent keeps the task from being tried again.
func (*Error) Permanent() bool { return true }

// InputError says that the file or a flag is wrong, in a way that shows only
// once the hosts have been looked at.
type InputError struct{ Reason, Remedy string }

// Input returns an [*InputError].
func Input(remedy, format string, args ...any) error {
	return &InputError{Reason: fmt.Sprintf(format, args...), Remedy: remedy}
}

func (e *InputError) Error() string { return e.Reason + "\n  " + e.Remedy }

// Permanent keeps the task from being tried again.
func (*InputError) Permanent() bool { return true }
