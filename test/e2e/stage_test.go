//go:build e2e

package e2e

import "testing"

// stage runs one part of a scenario, and ends the scenario if that fails, since
// the later parts build on it.
func stage(t *testing.T, name string, f func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, f) {
		t.FailNow()
	}
}
