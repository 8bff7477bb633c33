package remote_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	for name, o := range transfers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay := sshd.Start(t, o).Relay(10 * time.Millisecond)
			c := dial(t, relay.Target())
			file := remote.File{Path: "/srv/f", Scope: "s"}
			put(t, c, file, "first")

			// A heartbeat can only add to a count, so the least of a few is the true one.
			count := func(want int, step func()) {
				t.Helper()
				least := math.MaxInt
				for try := 0; try < 20 && least > want; try++ {
					before := relay.RoundTrips()
					step()
					least = min(least, relay.RoundTrips()-before)
				}
				equal(t, least, want)
			}
			count(1, func() { sh(t, c, "echo out; echo err >&2") })
			count(2, func() { sh(t, c, "true"); sh(t, c, "true") })
			count(1, func() {
				_, err := c.Run(t.Context(), remote.Command{Script: "cat", Stdin: strings.NewReader("in")})
				must(t, err)
			})
			count(1, func() {
				equal(t, stat(t, c, remote.Query{Path: file.Path, SHA256: digest("first")}).SHA256, digest("first"))
			})
			changed := 2
			if o.NoSFTP {
				changed = 4
			}
			count(changed, func() {
				stat(t, c, remote.Query{Path: file.Path, Content: true})
				put(t, c, file, noise(10<<10))
			})
		})
	}
}
