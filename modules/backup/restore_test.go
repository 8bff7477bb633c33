package backup

import (
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestEachRestoreEndsAboveEveryRevisionBeforeIt(t *testing.T) {
	const first, writes = 700, 600_000
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	live := int64(first)
	restore := func(what string, revision int64) {
		t.Helper()
		now, live = now.Add(time.Minute), live+writes
		restored := revision + revisionBump(revision, now)
		if restored <= live {
			t.Errorf("%s gives revision %d, and a watcher has seen %d", what, restored, live)
		}
		live = restored
	}
	restore("a first restore", first)
	restore("the same backup again", first)
	later := live + 1
	restore("a backup of the restored cluster", later)
	restore("that backup again", later)
	restore("the older backup", first)
}

func TestAClockThatIsBehindStillRaisesTheRevision(t *testing.T) {
	restored := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	expect.Equal(t, revisionBump(restored.UnixMicro(), restored.AddDate(-1, 0, 0)), 1_000_000_000)
}
