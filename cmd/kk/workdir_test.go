package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestWorkDirOfANewerFormatIsRefused(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	count := func(exit int) string { return w.start("exec", "--", "echo ran >>/srv/runs").exits(exit) }
	count(0)
	format, err := os.ReadFile(filepath.Join(w.dir, "kubekeel/format"))
	expect.NoError(t, err)
	expect.Equal(t, string(format), "1\n")
	count(0)

	w.write("kubekeel/format", "2\n")
	expect.Contains(t, count(exitBadInput), `has format "2", and this kk knows only format 1`)
	expect.Equal(t, w.Read("/srv/runs"), "ran\nran")
}
