package runtime

import (
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// ExitError is a command that ran and failed.
type ExitError struct {
	Command string
	Output  remote.Output

	secrets *secret.Mask
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("exit status %d%s", e.Output.ExitCode, transcript(e.Command, e.Output, e.secrets))
}

// unfinishedError is a command that was cut short.
type unfinishedError struct {
	command string
	output  remote.Output
	cause   error
	secrets *secret.Mask
}

func (e *unfinishedError) Error() string {
	return e.cause.Error() + transcript(e.command, e.output, e.secrets)
}

func (e *unfinishedError) Unwrap() error { return e.cause }

const (
	tailLines = 12
	tailBytes = 8 << 10
)

// transcript shows a command and the end of what it printed.
func transcript(command string, out remote.Output, secrets *secret.Mask) string {
	var b strings.Builder
	b.WriteString("\n  $ " + strings.ReplaceAll(strings.TrimSpace(command), "\n", "\n    "))
	for _, stream := range [][]byte{out.Stdout, out.Stderr} {
		// A line cut in two could show the end of a secret that the mask no longer knows.
		if secrets != nil && len(stream) > tailBytes {
			stream = []byte(secrets.Redact(string(stream)))
		}
		for _, line := range tail(stream) {
			b.WriteString("\n  | " + line)
		}
	}
	return b.String()
}

func tail(stream []byte) []string {
	text := strings.TrimRight(string(stream[max(0, len(stream)-tailBytes):]), "\r\n")
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	if len(stream) > tailBytes && len(lines) > 1 {
		lines = lines[1:]
	}
	return lines[max(0, len(lines)-tailLines):]
}
