package main

import (
	"errors"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	exitFailed      = 1
	exitBadInput    = 2
	exitUnreachable = 3
	exitRefused     = 4
	exitWouldChange = 5
	exitInterrupted = 130
)

var errWouldChange = errors.New("the dry run found something to change")

// runError is a pipeline's error, which its report has already shown.
type runError struct {
	error
	// changed says that a host was changed, which exit codes 2 and 4 rule out.
	changed bool
}

func (e runError) Unwrap() error { return e.error }

// failure is an error outside a pipeline that is not the user's input.
type failure struct{ error }

func (e failure) Unwrap() error { return e.error }

func exitCode(err error) int {
	run, ran := errors.AsType[runError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errWouldChange):
		return exitWouldChange
	case !run.changed && (is[*remote.LockedError](err) || is[*refusal.Error](err)):
		return exitRefused
	case is[*remote.ConnectError](err), errors.Is(err, remote.ErrLost):
		return exitUnreachable
	case !run.changed && (is[*artifact.Error](err) || is[*refusal.InputError](err)):
		return exitBadInput
	case ran, is[failure](err):
		return exitFailed
	}
	return exitBadInput
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
