// Package secret holds passwords, keys and tokens so that they cannot be
// printed by accident.
package secret

import (
	"fmt"
	"io"
)

const hidden = "***"

// Value is a secret. It prints and marshals as *** whatever the format; the
// zero Value is empty.
type Value struct {
	// A pointer, because fmt reaches into unexported fields of enclosing structs.
	text *string
}

// New wraps text.
func New(text string) Value {
	if text == "" {
		return Value{}
	}
	return Value{&text}
}

// Reveal returns the text.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// IsZero reports whether the secret is empty.
func (v Value) IsZero() bool { return v.text == nil }

func (Value) String() string { return hidden }

// Format implements [fmt.Formatter].
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// MarshalText implements [encoding.TextMarshaler].
func (Value) MarshalText() ([]byte, error) { return []byte(hidden), nil }
