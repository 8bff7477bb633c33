// Package expect holds the few assertions that the engine's tests share. Each
// ends the test when it does not hold.
package expect

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// NoError expects err to be nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal expects got to be want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%v\nwant\n%v", got, want)
	}
}

// Contains expects text to hold every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from\n%s", part, text)
		}
	}
}

// Lacks expects text to hold none of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q should not be in\n%s", part, text)
		}
	}
}

// Error expects an error whose text holds every part.
func Error(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	Contains(t, fmt.Sprint(err), parts...)
}

// Eventually expects holds to become true. Its deadline only ends a test that
// has already failed, and measures nothing.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// Refusal checks for an error with these words or, without any, for none. It reports whether there are words.
func Refusal(t testing.TB, err error, words string) bool {
	t.Helper()
	if words == "" {
		NoError(t, err)
	} else {
		Error(t, err, words)
	}
	return words != ""
}
