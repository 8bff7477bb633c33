//go:build e2efull

package e2e

import (
	"bufio"
	"cmp"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// sweep interrupts one command in each task that changes something, and runs it again.
type sweep struct {
	// prepare returns the lab to where the command starts, and returns the command.
	prepare func(t *testing.T) []string
	// strike interrupts kk while it works on a host.
	strike func(t *testing.T, kk *os.Process, host string)
	// soon and afterwards, if set, undo a strike: while kk may still run, and once it has ended.
	soon, afterwards func(t *testing.T, host string)
	// healthy checks the outcome, once the command has run to its end.
	healthy func(t *testing.T)
	// settled, if set, stands in for the last run of the command, which must change nothing.
	settled func(t *testing.T) harness.Run
	// most, if not 0, keeps only that many tasks: the slowest and, at random, as many others.
	most int
	// brief, if not 0, leaves out the tasks that end sooner than a strike can land.
	brief time.Duration
}

// point is a task, how long it takes undisturbed, and a host on which it runs.
type point struct {
	task, host string
	takes      time.Duration
}

func kill(_ *testing.T, kk *os.Process, _ string) { _ = kk.Kill() }

const maxRounds = 12

func seeded() (seed uint64, random *rand.Rand) {
	seed, _ = strconv.ParseUint(cmp.Or(os.Getenv("KK_SEED"), "1"), 10, 64)
	return seed, rand.New(rand.NewPCG(seed, 0))
}

func (s sweep) run(t *testing.T, l *harness.Lab) {
	seed, random := seeded()
	left := s.choose(pointsOf(l.KK(t, s.prepare(t)...)), random)
	total, strikes, misses := len(left), 0, map[point]int{}
	if total == 0 {
		t.Fatal("the command changed nothing, so there is nowhere to strike")
	}
	// Tasks overlap, so the run that dies in one finishes others. Those wait for the next round.
	for round := 1; len(left) > 0; round++ {
		if round > maxRounds {
			t.Fatalf("seed %d: never struck in %v", seed, left)
		}
		args, done := s.prepare(t), map[string]bool{}
		for _, p := range slices.Clone(left) {
			if done[p.task] {
				continue
			}
			// From the middle of the task, towards its start if that was too late before.
			delay := time.Duration((0.3+0.4*random.Float64())*float64(p.takes)) >> (2 * misses[p])
			struck, inside := s.interrupt(t, l, args, p, delay, done)
			if struck {
				strikes++
			}
			if !inside {
				misses[p]++
				t.Logf("round %d: missed %s", round, p.task)
			} else {
				t.Logf("round %d: struck %s after %s of %s", round, p.task, delay.Round(time.Millisecond), p.takes)
				left = slices.DeleteFunc(left, func(q point) bool { return q == p })
			}
			if !struck {
				break
			}
		}
		l.KK(t, args...)
		s.healthy(t)
		if s.settled != nil {
			s.settled(t).Unchanged(t)
		} else {
			l.KK(t, args...).Unchanged(t)
		}
	}
	t.Logf("seed %d: survived %d strikes, at least one inside each of %d tasks", seed, strikes, total)
}

// pointsOf lists the tasks that changed something, in the order in which they ended.
func pointsOf(r harness.Run) []point {
	var points []point
	for _, e := range r.Changes() {
		p := point{e.Module + "/" + e.Task, e.Host, time.Duration(e.Seconds * float64(time.Second))}
		if !slices.ContainsFunc(points, func(q point) bool { return q.task == p.task }) {
			points = append(points, p)
		}
	}
	return points
}

func (s sweep) choose(points []point, random *rand.Rand) []point {
	points = slices.DeleteFunc(points, func(p point) bool { return p.takes < s.brief })
	if s.most == 0 || len(points) <= s.most {
		return points
	}
	ranked := slices.SortedFunc(slices.Values(points), func(a, b point) int { return cmp.Compare(b.takes, a.takes) })
	others := ranked[(s.most+1)/2:]
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	return slices.DeleteFunc(points, func(p point) bool { return !slices.Contains(ranked[:s.most], p) })
}

var (
	startedLine  = regexp.MustCompile(`^\S+ DEBUG (\S+/\S+): starting on `)
	finishedLine = regexp.MustCompile(`^\S+ \w+ +(?:(\S+): )?(\S+/\S+): (ok|changed|skipped)\b`)
)

// inFlight is the time in which lines that were written before a strike arrive.
const inFlight = 100 * time.Millisecond

// interrupt runs kk and strikes after the task has begun. It reports whether it
// struck, and whether the task was then still running on its host; and it notes
// in done the tasks that have made their change.
func (s sweep) interrupt(t *testing.T, l *harness.Lab, args []string, p point, delay time.Duration, done map[string]bool) (struck, inside bool) {
	t.Helper()
	cmd := l.KKCommand(t, append(slices.Clone(args), "--json=false", "--debug")...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())

	var due, arrived <-chan time.Time
	var ended, judged bool
	judge := func() {
		judged, inside = true, !ended
		if s.soon != nil {
			s.soon(t, p.host)
		}
	}
	for lines, open := linesOf(stdout), true; open; {
		var line string
		select {
		case <-due:
			s.strike(t, cmd.Process, p.host)
			struck, arrived = true, time.After(inFlight)
		case <-arrived:
			judge()
		case line, open = <-lines:
		}
		if m := startedLine.FindStringSubmatch(line); m != nil && m[1] == p.task && due == nil {
			due = time.After(delay)
		} else if m := finishedLine.FindStringSubmatch(line); m != nil {
			done[m[2]] = done[m[2]] || m[3] == "changed"
			ended = ended || (m[1] == p.host && m[2] == p.task)
		}
	}
	if err := cmd.Wait(); err != nil && !struck {
		t.Fatalf("on the way to %s, kk failed by itself: %v\n%s", p.task, err, &stderr)
	}
	if struck && !judged {
		judge()
	}
	if struck && s.afterwards != nil {
		s.afterwards(t, p.host)
	}
	return struck, inside
}

func linesOf(r io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, 16<<20)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
	}()
	return lines
}
