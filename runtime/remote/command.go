package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/internal/cut"
	"github.com/kubekeel/kubekeel/internal/hostproxy"
)

// Command is a script or a program to run on a host. It starts in / with
// umask 022, LC_ALL=C, HOME and the system folders in PATH.
type Command struct {
	Script string   // for sh; Args are then $1 and up
	Args   []string // without Script: a program and its arguments
	Env    []string // NAME=value; like Script, never in a process list

	Stdin  io.Reader // of any size; an error from it ends the command
	Stdout io.Writer // receives stdout, which is then not kept

	AsUser bool // as the login user, not as root
}

// String returns the command for messages, without its environment.
func (c Command) String() string {
	if c.Script == "" {
		return Quote(c.Args...)
	}
	if len(c.Args) == 0 {
		return strings.TrimSpace(c.Script)
	}
	return Quote(append([]string{"sh", "-c", strings.TrimSpace(c.Script), "sh"}, c.Args...)...)
}

// text returns the command as the script that the host runs.
func (c Command) text() (string, error) {
	if c.Script == "" && len(c.Args) == 0 {
		return "", errors.New("the command is empty: give it a script or a program")
	}
	var b strings.Builder
	b.WriteString("exec 6<&-; ")
	for i, pair := range c.Env {
		name, _, ok := strings.Cut(pair, "=")
		if !ok {
			return "", fmt.Errorf("environment entry %d has no =: write it as NAME=value", i+1)
		}
		if name == "" || ('0' <= name[0] && name[0] <= '9') || strings.ContainsFunc(name, func(r rune) bool { return !isWordChar(r) }) {
			return "", fmt.Errorf("%q cannot name an environment variable: use letters, digits and _, and no digit first", name)
		}
		b.WriteString(Quote("export", pair) + "; ")
	}
	if c.Script == "" {
		b.WriteString("exec " + Quote(c.Args...))
	} else {
		b.WriteString(Quote(append([]string{"set", "--"}, c.Args...)...) + "; " + Quote("eval", " "+c.Script))
	}
	if strings.Contains(b.String(), "\x00") {
		return "", errors.New("the command holds a NUL byte, which sh cannot carry: pass binary data on stdin")
	}
	return b.String(), nil
}

// Output is what a command printed. Of stdout it keeps the first 8 MiB and the
// last 64 KiB, of stderr the first 1 MiB and the last 64 KiB.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int  // 128+N after signal N; -1 if the command was not seen to end
	Truncated      bool // the middle of a stream is left out
}

const (
	stdoutHead = 8 << 20
	stderrHead = 1 << 20
	outputTail = cut.Tail
)

// Run runs cmd and waits for it, but not for daemons that it leaves behind. A
// non-zero exit is not an error. When ctx ends, Run ends the command and its
// children and returns the output so far with ctx's error.
func (c *Conn) Run(ctx context.Context, cmd Command) (Output, error) {
	if _, err := cmd.text(); err != nil {
		return Output{ExitCode: -1}, err
	}
	l, err := c.connected(ctx)
	if err != nil {
		return Output{ExitCode: -1}, err
	}
	return l.run(ctx, cmd)
}

func (l *link) run(ctx context.Context, cmd Command) (Output, error) {
	text, err := cmd.text()
	if err != nil {
		return Output{ExitCode: -1}, err
	}
	kept := newStreams()
	req := request{verb: verbRun, asUser: cmd.AsUser, text: hostproxy.Prelude(ctx) + text, stdin: cmd.Stdin, stdout: cmd.Stdout, stderr: kept[stderrStream]}
	if req.stdout == nil {
		req.stdout = kept[stdoutStream]
	}
	code, err := l.do(ctx, req)
	return kept.output(code), err
}

// streams keep what one command prints.
type streams [2]*clip

func newStreams() *streams {
	return &streams{stdoutStream: {limit: stdoutHead}, stderrStream: {limit: stderrHead}}
}

func (s *streams) output(code int) Output {
	out, outCut := s[stdoutStream].bytes()
	errOut, errCut := s[stderrStream].bytes()
	return Output{Stdout: out, Stderr: errOut, ExitCode: code, Truncated: outCut || errCut}
}

// clip keeps the first limit and the last outputTail bytes written to it.
type clip struct {
	limit int

	mu         sync.Mutex
	head, tail []byte
	cut        bool
}

func (c *clip) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(p), c.limit-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[n:]...)
	if len(c.tail) > 4*outputTail {
		c.trim()
	}
	return len(p), nil
}

func (c *clip) trim() {
	if extra := len(c.tail) - outputTail; extra > 0 {
		c.tail, c.cut = c.tail[:copy(c.tail, c.tail[extra:])], true
	}
}

func (c *clip) bytes() (kept []byte, isCut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trim()
	return append(slices.Clip(c.head), c.tail...), c.cut
}

func (c *clip) String() string {
	kept, _ := c.bytes()
	return string(kept)
}
