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

// The released kk wrote testdata/format1, in TestAClusterOfTheRelease. It is never written again.
func TestAWorkDirectoryOfFormat1Opens(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	work := filepath.Join(w.dir, "kubekeel")
	expect.NoError(t, os.CopyFS(work, os.DirFS("testdata/format1")))
	w.start("exec", "--", "true").exits(0)

	// Forgetting dials nothing.
	lab := w.write("lab.yaml", "apiVersion: kubekeel/v1\nkind: Cluster\nmetadata: {name: lab}\nspec: {hosts: [{name: node1, address: 10.77.0.11}]}\n")
	forget := w.command("hosts", "forget", "node1", "-f", lab)
	expect.NoError(t, forget.Start())
	forget.exits(0)
	keys, err := os.ReadFile(filepath.Join(work, "known_hosts"))
	expect.NoError(t, err)
	expect.Lacks(t, string(keys), "10.77.0.11 ssh-ed25519")
	expect.Contains(t, string(keys), "10.77.0.12", "127.0.0.1")
}
