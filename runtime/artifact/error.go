package artifact

import "strings"

const (
	remedyCopy    = "Copy the artifact again from where it was made, and compare the two with sha256sum."
	remedyMissing = "Make an artifact for this Cluster file and these architectures with kk artifact export; give a delta together with its base."
)

// Error says that an artifact is absent, damaged, incomplete or too new.
type Error struct {
	// Paths are the files concerned.
	Paths []string
	// Cause says what is wrong, and Problems names each item at fault, if any.
	Cause    string
	Problems []Problem
	Remedy   string

	err error
}

// Problem is what is wrong with one item.
type Problem struct {
	Item  Item
	Cause string
}

// Error gives the cause, then a line for each problem, then the remedy.
func (e *Error) Error() string {
	var b strings.Builder
	b.WriteString(strings.TrimSpace("artifact "+strings.Join(e.Paths, ", ")) + ": " + e.Cause)
	for _, p := range e.Problems {
		b.WriteString("\n  " + p.Item.String() + ": " + p.Cause)
	}
	b.WriteString("\n  " + e.Remedy)
	return b.String()
}

// Unwrap returns the error of the operating system or decoder, if there was one.
func (e *Error) Unwrap() error { return e.err }

// damaged leaves Paths for the caller to fill in.
func damaged(what string, err error) *Error {
	return &Error{Cause: what + ": " + err.Error(), Remedy: remedyCopy, err: err}
}

func (e *Error) in(paths ...string) *Error {
	e.Paths = paths
	return e
}
