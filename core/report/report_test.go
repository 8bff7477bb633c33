package report_test

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/expect"
)

var at = report.Step{Module: "web", Task: "configure", Host: "node1"}

func play(sink func(io.Writer) report.Sink) string {
	var out strings.Builder
	var mask secret.Mask
	mask.Add(secret.New("hunter2"))
	stream := report.NewStream(&mask, sink(&out))
	for _, e := range []report.Event{
		report.Started{Step: report.Step{Module: "web", Task: "configure"}, Hosts: 1},
		report.Progress{Step: at, Waiting: "hunter2"},
		report.Progress{Step: at, Waiting: "hunter2"},
		report.Notice{Step: at, Level: report.Debug, Text: "detail"},
		report.Notice{Level: report.Warning, Text: "mind hunter2"},
		report.Finished{Step: at, Status: report.Changed, Attempts: 1, Duration: 100 * time.Millisecond, Diff: "+hunter2\n"},
		report.Finished{Step: at, Status: report.Skipped, Attempts: 1},
		report.Finished{Step: at, Status: report.Failed, Attempts: 2, ExitCode: 3, Stdout: "<hunter2>", Stderr: "hunter2", Truncated: true, Error: "hunter2\x1b[2J\r"},
		report.Summary{Changed: 1, Skipped: 1, Failed: 1, Duration: 2500 * time.Millisecond, Slowest: []report.Timing{{Step: at, Duration: 2 * time.Second}}},
	} {
		stream.Emit(e)
	}
	return regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d `).ReplaceAllString(out.String(), "")
}

func TestJSON(t *testing.T) {
	const task = `{"event":"task","module":"web","task":"configure","host":"node1",`
	expect.Equal(t, play(report.JSON), `{"event":"warning","message":"mind ***"}
`+task+`"status":"changed","attempts":1,"seconds":0.1,"diff":"+***\n"}
`+task+`"status":"skipped","attempts":1,"seconds":0}
`+task+`"status":"failed","attempts":2,"seconds":0,"exitCode":3,"stdout":"<***>","stderr":"***","truncated":true,"error":"***\u001b[2J\r"}
{"event":"summary","ok":0,"changed":1,"skipped":1,"failed":1,"seconds":2.5}
`)
}

func TestLines(t *testing.T) {
	lines := func(o report.LineOptions) string {
		return play(func(w io.Writer) report.Sink { return report.Lines(w, o) })
	}
	expect.Equal(t, lines(report.LineOptions{}), `INFO  node1: web/configure: waiting for ***
WARN  mind ***
INFO  node1: web/configure: changed (0.1s)
ERROR node1: web/configure: ***�[2J
INFO  slowest: web/configure 2.0s
INFO  0 ok, 1 changed, 1 skipped, 1 failed in 2.5s
`)
	expect.Contains(t, lines(report.LineOptions{Diffs: true, DryRun: true}), "would change (0.1s)\n+***\n")
	debug := lines(report.LineOptions{Debug: true})
	expect.Contains(t, debug, "detail", "skipped\n", "+***", "stdout:\n<***>", "stderr:\n***")
	expect.Lacks(t, debug, "hunter2")
}

func TestTransferReportsEveryByte(t *testing.T) {
	const size = 1<<20 + 7
	var sent, total int64
	stream := report.NewStream(new(secret.Mask), func(e report.Event) {
		sent, total = sent+e.(report.Progress).Sent, total+e.(report.Progress).Total
	})
	_, err := io.Copy(io.Discard, report.Transfer(stream.At(t.Context(), at), strings.NewReader(strings.Repeat("x", size)), size))
	expect.NoError(t, err)
	expect.Equal(t, [2]int64{sent, total}, [2]int64{size, size})
}
