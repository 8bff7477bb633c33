package live

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/test/expect"
)

// The tests of kk look at the view in a real terminal. These need a clock that stands still.

func start(t *testing.T, width, height int) (*View, *strings.Builder) {
	var out strings.Builder
	v := Start(&out, Options{Size: func() (int, int, error) { return width, height, nil }})
	t.Cleanup(v.Close)
	return v, &out
}

func TestTransferAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, _ := start(t, 100, 24)
		v.Show(report.Started{Step: report.Step{Module: "m", Task: "t"}, Desc: "Send", Hosts: 6})
		for i := range 6 {
			at := report.Step{Module: "m", Task: "t", Host: fmt.Sprint("n", i)}
			v.Show(report.Progress{Step: at, Total: 10 << 20, Sent: 5 << 20, Waiting: "the\nport"})
		}
		v.Show(report.Finished{Step: report.Step{Module: "m", Task: "t", Host: "n0"}, Status: report.OK})
		time.Sleep(2 * time.Second)
		synctest.Wait()
		expect.Equal(t, strings.Join(v.rows(), "\n"), "⠋ m/t                              1/6  2.0s  30.0 MiB of 60.0 MiB, 15.0 MiB/s  Send\n"+
			"    n1, n2, n3 and 2 more: waiting for the port")
	})
}

func TestRowsFitASmallTerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, _ := start(t, 14, 4)
		for i := range 9 {
			v.Show(report.Started{Step: report.Step{Module: fmt.Sprint("module", i), Task: "task"}, Hosts: 1})
		}
		expect.Equal(t, strings.Join(v.rows(), "\n"), "⠋ module0/ta…\n⠋ module1/ta…\n  and 7 more")
	})
}

func TestNothingIsPrintedOverAPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, out := start(t, 80, 24)
		v.Pause(func() {
			v.Show(report.Notice{Level: report.Warning, Text: "careful"})
			time.Sleep(time.Second)
			synctest.Wait()
			expect.Equal(t, out.String(), "")
		})
		expect.Equal(t, out.String(), "! careful\n")
	})
}
