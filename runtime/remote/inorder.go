package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/internal/hostproxy"
)

// RunInOrder sends commands in one round trip. The host runs one after another, and none after the
// first that does not exit 0. ended gets the outcome of each that began, in order and as soon as it is known.
//
// The commands are subshells of one session, so to end one also ends what the
// earlier ones have left in the background. They can have no Stdin, Stdout or AsUser.
func (c *Conn) RunInOrder(ctx context.Context, commands []Command, ended func(Output, error)) {
	token := rand.Text()
	s := &series{count: len(commands), ended: ended}
	script, err := inOrder(token, commands)
	if err != nil {
		s.cutShort(-1, err)
		return
	}
	l, err := c.connected(ctx)
	if err != nil {
		s.cutShort(-1, err)
		return
	}
	s.cutShort(l.do(ctx, request{
		verb: verbRun, text: hostproxy.Prelude(ctx) + script, stdout: s.splitter(token, stdoutStream), stderr: s.splitter(token, stderrStream),
	}))
}

func inOrder(token string, commands []Command) (string, error) {
	var b strings.Builder
	fmt.Fprintf(&b, "kk_ended() { echo %[1]s end $1; echo %[1]s end $1 >&2; [ $1 = 0 ] || exit 0; }\n", token)
	for _, cmd := range commands {
		if cmd.Stdin != nil || cmd.Stdout != nil || cmd.AsUser {
			return "", errors.New("a command with Stdin, Stdout or AsUser must run by itself")
		}
		text, err := cmd.text()
		if err != nil {
			return "", err
		}
		b.WriteString("(" + text + "); kk_ended $?\n")
	}
	return b.String(), nil
}

// A series takes the two streams of such a script apart.
type series struct {
	count int
	ended func(Output, error)

	mu      sync.Mutex
	outputs []*streams
	// at is the command that each stream has come to, and told the first that ended has not heard of.
	at   [2]int
	told int
	over bool
}

func (s *series) output(i int) *streams {
	for len(s.outputs) <= i {
		s.outputs = append(s.outputs, newStreams())
	}
	return s.outputs[i]
}

func (s *series) splitter(token string, stream int) *splitter {
	return &splitter{
		token: []byte(token + " "),
		data: func(p []byte) {
			s.mu.Lock()
			defer s.mu.Unlock()
			_, _ = s.output(s.at[stream])[stream].Write(p)
		},
		marker: func(_, arg string) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.at[stream]++; min(s.at[stdoutStream], s.at[stderrStream]) > s.told {
				code, _ := strconv.Atoi(arg)
				s.tell(code, nil)
			}
		},
	}
}

func (s *series) tell(code int, err error) {
	if s.over || s.told == s.count {
		return
	}
	s.ended(s.output(s.told).output(code), err)
	s.outputs[s.told] = nil
	s.told, s.over = s.told+1, code != 0 || err != nil
}

// cutShort tells of the command that was running when the script ended, if one was.
func (s *series) cutShort(code int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tell(code, err)
	s.over = true
}
