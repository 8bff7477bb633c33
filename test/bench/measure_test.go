//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
)

// cost is what one run of a program took, from its start to its exit.
type cost struct {
	wall, cpu time.Duration
	megabytes float64
}

func (c cost) over(other cost) float64 { return c.wall.Seconds() / other.wall.Seconds() }

func (c cost) String() string {
	return fmt.Sprintf("%.2f s (%.2f s of CPU, %.0f MB)", c.wall.Seconds(), c.cpu.Seconds(), c.megabytes)
}

// measure runs cmd under GNU time: the peak memory that the kernel reports for
// a child of this process would include this process's own.
func measure(t *testing.T, cmd *exec.Cmd) cost {
	t.Helper()
	usage := filepath.Join(t.TempDir(), "usage")
	timed := exec.Command("time", append([]string{"-f", "%M", "-o", usage}, cmd.Args...)...)
	timed.Env = cmd.Env
	start := time.Now()
	out, err := timed.CombinedOutput()
	c := cost{wall: time.Since(start)}
	if err != nil {
		t.Fatalf("%s: %v\n%s", timed, err, out)
	}
	c.cpu = timed.ProcessState.UserTime() + timed.ProcessState.SystemTime()
	text, err := os.ReadFile(usage)
	expect.NoError(t, err)
	var kib float64
	_, err = fmt.Sscan(string(text), &kib)
	expect.NoError(t, err)
	c.megabytes = kib * 1024 / 1e6
	return c
}

func median(costs []cost) cost {
	return slices.SortedFunc(slices.Values(costs), func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })[len(costs)/2]
}

// kkRun builds kk, and returns a function that measures one run of a pipeline.
func kkRun(t *testing.T, f *fleet.Fleet, pipeline string) func() cost {
	dir, hosts := t.TempDir(), f.File()
	kk := filepath.Join(dir, "kk")
	if out, err := exec.Command("go", "build", "-o", kk, "../../cmd/kk").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return func() cost {
		cmd := exec.Command(kk, "run", "-f", hosts, pipeline, "--workdir", dir)
		cmd.Env = []string{"HOME=" + dir}
		return measure(t, cmd)
	}
}

func atMost(t *testing.T, what string, got, target float64) {
	t.Helper()
	judge(t, got <= target, fmt.Sprintf("%s: %.3g (target: at most %g)", what, got, target))
}

func atLeast(t *testing.T, what string, got, target float64) {
	t.Helper()
	judge(t, got >= target, fmt.Sprintf("%s: %.2f (target: at least %g)", what, got, target))
}

func judge(t *testing.T, met bool, figure string) {
	t.Helper()
	load, _ := os.ReadFile("/proc/loadavg")
	minute, _, _ := strings.Cut(string(load), " ")
	if t.Logf("%s; load %s", figure, minute); !met {
		t.Error("the target is missed")
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
