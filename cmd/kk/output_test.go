package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestLostOutputIsNoSuccess(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	expect.NoError(t, err)
	defer full.Close()
	for _, form := range []string{"--json", "--json=false"} {
		p := w.command("exec", "-f", w.hosts, form, "--", "seq 100000")
		p.Stdout = full
		expect.NoError(t, p.Start())
		expect.Contains(t, p.exits(1), "output is lost", "no space left")
	}
}

// stalled starts a run that prints more than a pipe holds, and returns once it has begun to.
func (w *workstation) stalled(before ...string) (p *process, reader *os.File) {
	reader, pipe, err := os.Pipe()
	expect.NoError(w.t, err)
	defer pipe.Close()
	w.t.Cleanup(func() { _ = reader.Close() })
	p = w.command("exec", "-f", w.hosts, "--", "seq 300000")
	if p.Stdout, p.Args = pipe, append(before, p.Args...); before != nil {
		p.Path, err = exec.LookPath(before[0])
		expect.NoError(w.t, err)
	}
	expect.NoError(w.t, p.Start())
	expect.NoError(w.t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = reader.Read(make([]byte, 1))
	expect.NoError(w.t, err)
	return p, reader
}

func TestAStalledReaderDoesNotKeepTheLock(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	p, _ := w.stalled()
	expect.NoError(t, p.Process.Signal(syscall.SIGTERM))
	expect.Contains(t, p.exits(130), "its reader has stalled")
	w.start("exec", "--", "true").exits(0)
}

func TestAnIgnoredSignalStaysIgnored(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	p, reader := w.stalled("nohup")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	expect.NoError(t, err)
	expect.Equal(t, regexp.MustCompile(`SigIgn:\t\w*[13579bdf]\n`).Match(status), true)
	expect.NoError(t, p.Process.Signal(syscall.SIGHUP))
	// Like head, it has had enough.
	expect.NoError(t, reader.Close())
	p.exits(0)
}
