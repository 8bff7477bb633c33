// Package live shows a run on a terminal. What has ended scrolls away as usual,
// and what is running is drawn anew below it.
package live

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
)

// Options describe the terminal and the run.
type Options struct {
	Color  bool
	DryRun bool
	Size   func() (width, height int, err error)
}

// View is a live view. It is safe for concurrent use.
type View struct {
	out     io.Writer
	options Options
	palette palette
	stop    func()

	mu      sync.Mutex
	running []*progress
	// ended is the text that the next frame prints for good.
	ended  strings.Builder
	frame  int
	drawn  bool
	paused int
	closed bool
}

const frameTime = 100 * time.Millisecond

// Start returns a View that draws on out until it is closed.
func Start(out io.Writer, o Options) *View {
	done := make(chan struct{})
	v := &View{out: out, options: o, palette: palette(o.Color), stop: sync.OnceFunc(func() { close(done) })}
	go func() {
		for tick := time.Tick(frameTime); ; {
			select {
			case <-done:
				return
			case <-tick:
				v.update(func() { v.frame++ })
			}
		}
	}()
	return v
}

// Show takes in an event. The next frame shows it.
func (v *View) Show(e report.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch e := e.(type) {
	case report.Started:
		p := v.find(e.Step)
		p.desc, p.hosts = e.Desc, p.hosts+e.Hosts
	case report.Progress:
		if i := v.index(e.Step); i >= 0 {
			v.running[i].advance(e)
		}
	case report.Finished:
		v.find(e.Step).finish(e)
		v.failure(e)
	case report.Notice:
		v.notice(e)
	case report.Summary:
		v.retire(func(*progress) bool { return true })
		v.summary(e)
	}
	v.retire(func(p *progress) bool { return p.done >= p.hosts })
	// The command may print on its own after a summary, or before any task.
	if len(v.running) == 0 && v.ended.Len() > 0 {
		v.draw()
	}
}

// Pause leaves the terminal to f. Events wait until it returns.
func (v *View) Pause(f func()) {
	v.update(func() {
		v.write(nil)
		v.paused++
	})
	defer v.update(func() { v.paused-- })
	f()
}

// Close removes what is running from the screen. Later messages are still printed.
func (v *View) Close() {
	v.stop()
	v.update(func() { v.closed, v.paused = true, 0 })
}

func (v *View) update(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
	v.draw()
}

func (v *View) index(s report.Step) int {
	return slices.IndexFunc(v.running, func(p *progress) bool { return p.module == s.Module && p.task == s.Task })
}

func (v *View) find(s report.Step) *progress {
	if i := v.index(s); i >= 0 {
		return v.running[i]
	}
	p := &progress{module: s.Module, task: s.Task, start: time.Now()}
	v.running = append(v.running, p)
	return p
}

func (v *View) retire(ended func(*progress) bool) {
	v.running = slices.DeleteFunc(v.running, func(p *progress) bool {
		if ended(p) {
			v.outcome(p)
		}
		return ended(p)
	})
}

func (v *View) draw() {
	switch {
	case v.paused > 0:
	case v.closed:
		v.write(nil)
	default:
		v.write(v.rows())
	}
}

func (v *View) size() (width, height int) {
	width, height, err := v.options.Size()
	if err != nil || width < 2 || height < 3 {
		return 80, 24
	}
	return width, height
}

// write prints what has ended, and then rows in place of the last ones. The
// cursor rests on the first row, so that neither a resize nor an echoed key
// makes the next frame erase what should stay.
func (v *View) write(rows []string) {
	const eraseBelow, eraseRest, noWrap, wrap = "\x1b[J", "\x1b[K", "\x1b[?7l", "\x1b[?7h"
	var b strings.Builder
	if v.drawn && (v.ended.Len() > 0 || len(rows) == 0) {
		// Erasing from the corner would make tmux copy the screen to its history.
		b.WriteString("\r " + eraseBelow + "\r")
	}
	b.WriteString(v.ended.String())
	v.ended.Reset()
	if v.drawn = len(rows) > 0; v.drawn {
		b.WriteString("\r" + noWrap + strings.Join(rows, eraseRest+"\n") + eraseBelow + wrap + "\r")
	}
	if len(rows) > 1 {
		fmt.Fprintf(&b, "\x1b[%dA", len(rows)-1)
	}
	if b.Len() > 0 {
		// A terminal that has gone away is no reason to stop a change.
		_, _ = io.WriteString(v.out, b.String())
	}
}
