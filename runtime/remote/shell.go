package remote

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubekeel/kubekeel/internal/sh"
)

var (
	//go:embed sh/elevate.sh
	elevateScript string
	//go:embed sh/record.sh
	recordScript string
	//go:embed sh/many.sh
	manyScript string
	//go:embed sh/serve.sh
	serveScript string

	elevateLine = sync.OnceValue(func() string { return oneLine(compact(elevateScript)) })
	serveText   = sync.OnceValue(func() string { return compact(sh.Flush + recordScript + manyScript + serveScript) })
)

// loader runs one line of stdin and reads no further. Between single quotes it
// is the same word to sh, fish and csh.
const loader = `read -r s; eval "$(printf %b "$s")"`

// afterLoader returns script behind a line for the loader that reads it at one go, as sh would
// read a byte at a time. head may read further, so nothing can follow until the script has answered.
func afterLoader(script string) string {
	return oneLine(fmt.Sprintf(`eval "$(head -c %d)"`, len(script))) + "\n" + script
}

// compact drops comment lines and indentation.
func compact(script string) string {
	var b strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, "\t"); line != "\n" && !strings.HasPrefix(line, "#") {
			b.WriteString(line)
		}
	}
	return b.String()
}

// A process is a running loader.
type process struct {
	stdin          io.WriteCloser
	stdout, stderr io.Reader
	release        func()
	// kill, if set, asks for the process to be ended.
	kill func()
}

// A shell is the other end of sh/serve.sh. It runs one request at a time.
type shell struct {
	proc          process
	stage         string // a folder that the login user can upload to
	askedPassword bool   // whether sudo did
	locked        bool   // whether it shares the host's lock

	writing sync.Mutex
	job     atomic.Pointer[job]
	boot    chan [2]string // markers from before the first request
	noise   clip           // stderr from before the first request
	gone    chan struct{}
	reason  string // why the shell gave up, if it said; read after gone
}

// startShell elevates proc and starts serving on it.
func startShell(ctx context.Context, proc process, name string, t Target) (*shell, error) {
	s := &shell{proc: proc, boot: make(chan [2]string, 8), noise: clip{limit: 4 << 10}, gone: make(chan struct{})}
	token := rand.Text() + "%"
	var streams sync.WaitGroup
	streams.Go(func() { s.read(proc.stdout, token, stdoutStream) })
	streams.Go(func() { s.read(proc.stderr, token, stderrStream) })
	go func() {
		streams.Wait()
		proc.release()
		close(s.gone)
	}()

	// The watchdog acts after three silent periods.
	serve := afterLoader(fmt.Sprintf("token=%s name=%s period=%.3f\n%s", token, name, max(t.Timeout/2, time.Second).Seconds(), serveText()))
	if t.User == "root" {
		s.send(serve)
	} else {
		s.send(oneLine("token="+token+" load="+Quote(loader)+"; ") + elevateLine() + "\n")
	}
	if err := s.elevate(ctx, t, serve); err != nil {
		// sudo-rs takes the end of its input for more passwords, which could lock the account.
		if proc.kill != nil {
			proc.kill()
		}
		proc.stdin.Close()
		return nil, err
	}
	return s, nil
}

func (s *shell) elevate(ctx context.Context, t Target, serve string) error {
	root := t.User == "root"
	for {
		select {
		case m := <-s.boot:
			switch m[0] {
			case "prompt":
				if err := checkSudoPassword(t, s.askedPassword); err != nil {
					return err
				}
				s.askedPassword = true
				s.send(t.SudoPassword.Reveal() + "\n")
			case "root":
				root = true
				s.send(serve)
			case "up":
				s.stage = m[1]
				return nil
			}
		case <-s.gone:
			return bootError(t.User, strings.TrimSpace(s.noise.String()), root, s.askedPassword)
		case <-ctx.Done():
			return &ConnectError{
				Err:    fmt.Errorf("logged in as %s, but got no root shell: %w", t.User, context.Cause(ctx)),
				remedy: "Check that the user's start-up files and sudo do not wait for input, or raise the timeout.",
			}
		}
	}
}

func checkSudoPassword(t Target, answered bool) error {
	switch {
	case answered:
		return wrongPassword(fmt.Errorf("sudo rejected the password of %s", t.User), "Set sudoPassword to the password that sudo asks this user for.")
	case t.SudoPassword.IsZero():
		return refusal(fmt.Errorf("sudo wants a password for %s", t.User), "Set sudoPassword, or give the user NOPASSWD in sudoers.")
	case strings.ContainsAny(t.SudoPassword.Reveal(), "\r\n\x00"):
		return refusal(errors.New("the sudo password holds a line break or NUL, which sudo cannot read"), "Remove it from sudoPassword.")
	}
	return nil
}

// expired is how sshd, PAM and sudo say it.
var expired = regexp.MustCompile(`(?i)(password|account) (has |is )?expired|change your password|password change required`)

// bootError explains a shell that ended before it was ready. What it said
// only chooses the remedy.
func bootError(user, said string, root, answered bool) error {
	if said == "" {
		return &ConnectError{
			Err:    fmt.Errorf("logged in as %s, but the shell ended at once", user),
			remedy: "Check that the user has a login shell and that sshd forces no command.",
		}
	}
	said = strings.ReplaceAll(said, "\n", "; ")
	if expired.MatchString(said) {
		return refusal(fmt.Errorf("the password or account of %s has expired: %s", user, said), "Log in with ssh and set a new password, or have the account renewed with chage.")
	}
	if root {
		return refusal(fmt.Errorf("cannot start a shell: %s", said), "The host needs a POSIX sh, coreutils, util-linux and room in /run.")
	}
	remedy := "Install sudo and let the user run any command with it, or log in as root."
	switch {
	case strings.Contains(said, "must have a tty"):
		remedy = fmt.Sprintf("Remove the line `Defaults requiretty` with visudo, or add `Defaults:%s !requiretty` below it.", user)
	case answered, strings.Contains(said, "I'm afraid I can't do that"):
		remedy = "Check sudoPassword, and that sudoers lets the user run any command."
	}
	return refusal(fmt.Errorf("%s cannot become root with sudo: %s", user, said), remedy)
}

// read hands one output stream to the request that it belongs to. What comes
// between requests is from start-up files or daemons, and is dropped.
func (s *shell) read(r io.Reader, token string, stream int) {
	var current *job
	booting := stream == stderrStream
	split := splitter{
		token: []byte(token + " "),
		data: func(p []byte) {
			if current != nil {
				current.write(stream, p)
			} else if booting {
				_, _ = s.noise.Write(p)
			}
		},
		marker: func(word, arg string) {
			j := s.job.Load()
			switch {
			case booting:
				booting = word != "up"
				select {
				case s.boot <- [2]string{word, arg}:
				default:
				}
			case word == "fail" && stream == stderrStream:
				s.reason = arg
			case j == nil:
			case word == "start":
				current = j
			default:
				if word != "free" {
					current = nil
				}
				j.mark(stream, word, arg)
			}
		},
	}
	_, _ = io.Copy(&split, r) // gone reports the end, whatever its cause
	split.flush()
}

// send writes one frame. A failure shows as the end of the shell.
func (s *shell) send(line string, payload ...[]byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, _ = io.WriteString(s.proc.stdin, line)
	for _, p := range payload {
		_, _ = s.proc.stdin.Write(p)
	}
}

// beat tells the shell's watchdog that kk is alive, until the shell ends.
func (s *shell) beat(every time.Duration) {
	tick := time.NewTicker(every)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			s.send("beat\n")
		case <-s.gone:
			return
		}
	}
}

// hangUp makes the shell end its command, clean up and exit.
func (s *shell) hangUp() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.proc.stdin.Close()
}
