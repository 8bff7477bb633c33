package remote_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// The shell that reads the quoting is on a throwaway host: a flaw would run the text.
var shells = map[string]sshd.Options{
	"dash": {},
	"bash": {Setup: "mount --bind /bin/bash /bin/dash"},
}

var awkward = []string{
	"'", `"`, `\`, `\c`, `\0`, `\n`, "\n", "\r", "\t", " ", "$HOME", "$(id)", "`id`", "*", "~", "#", "!", "%s", "=", "a=b", "-n", "--",
	"{a,b}", ";", "&", "|", "<", "if", "\x01", "\x7f", "\x81", "\x88", "\xff", "密", "1", "\nstop\n", "\neof\n",
}

// survives checks that words reach a command unchanged as arguments, in a
// script and in the environment, and data through all three streams.
func survives(ctx context.Context, c *remote.Conn, words []string, data string) error {
	text := strings.Join(words, "\x00") + "\x00"
	out, err := c.Run(ctx, remote.Command{
		Script: `printf '%s\0' "$@" "$WORD"; sh -c 'printf "%s\0" "$@"' sh ` + remote.Quote(words...) + "; tee /dev/stderr; exit 5",
		Args:   words, Env: []string{"WORD=" + words[0]}, Stdin: strings.NewReader(data),
	})
	if want := text + words[0] + "\x00" + text + data; err == nil && (string(out.Stdout) != want || string(out.Stderr) != data || out.ExitCode != 5) {
		return fmt.Errorf("got %q, %q and status %d, want %q, %q and 5", out.Stdout, out.Stderr, out.ExitCode, want, data)
	}
	return err
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	anyByte := rapid.Map(rapid.ByteMin(1), func(b byte) string { return string([]byte{b}) })
	word := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(awkward), anyByte), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	for name, o := range shells {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := dial(t, sshd.Start(t, o).Target())
			rapid.Check(t, func(t *rapid.T) {
				words, data := rapid.SliceOfN(word, 1, 20).Draw(t, "words"), rapid.SliceOf(rapid.Byte()).Draw(t, "data")
				if err := survives(t.Context(), c, words, string(data)+words[0]); err != nil {
					t.Fatal(err)
				}
			})
		})
	}
}

func TestFirstWordIsAProgram(t *testing.T) {
	t.Parallel()
	for name, o := range shells {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, o)
			c := dial(t, s.Target())
			for _, program := range []string{"a=b", "if", "time", "!", "{", "a b", "%1"} {
				s.Sh(remote.Quote("ln", "-s", "/bin/echo", "/usr/local/bin/"+program))
				out, err := c.Run(t.Context(), remote.Command{Args: []string{program, "ran"}})
				must(t, err)
				equal(t, program+": "+string(out.Stdout)+string(out.Stderr), program+": ran\n")
				if program != "%1" { // bash takes it for a job, however it is quoted
					equal(t, sh(t, c, remote.Quote(program, "ran")), "ran\n")
				}
			}
		})
	}
}

func FuzzQuote(f *testing.F) {
	var conns []*remote.Conn
	for _, o := range shells {
		conns = append(conns, dial(f, sshd.Start(f, o).Target()))
	}
	f.Add(strings.Join(awkward, "\x00"), []byte("\x00\n"))
	f.Add(strings.Join(awkward, ""), []byte("data 0 1\n"))
	f.Fuzz(func(t *testing.T, words string, data []byte) {
		if len(words) > 64<<10 {
			words = words[:64<<10] // Linux limits the size of an argument
		}
		for _, c := range conns {
			must(t, survives(t.Context(), c, strings.Split(words, "\x00"), string(data)))
		}
	})
}
