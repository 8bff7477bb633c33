package harness

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var build = sync.OnceValues(func() (string, error) {
	_, err := output(exec.Command("make", "-s", "-C", Root(), "build"))
	return filepath.Join(Root(), "bin/kk"), err
})

// Binary builds kk, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	return must(t, path, err)
}

// WithRaceDetector builds a kk that exits with code 66 if it has seen a data race.
func WithRaceDetector(t testing.TB) string {
	t.Helper()
	return buildWith(t, "bin/kk-race")
}

// Released builds the kk of the last release.
func Released(t testing.TB) string {
	t.Helper()
	return buildWith(t, "bin/kk-released")
}

func buildWith(t testing.TB, target string) string {
	t.Helper()
	_, err := output(exec.Command("make", "-s", "-C", Root(), target))
	return must(t, filepath.Join(Root(), target), err)
}
