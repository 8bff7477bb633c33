package download

import (
	"fmt"
	"io"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// Progress shows downloads. It is called from several goroutines.
type Progress interface {
	Start(name string) Bar
	// Println prints a line that stays.
	Println(text string)
	Close()
}

// Bar shows one download.
type Bar interface {
	// Set takes a total of 0 for an unknown one.
	Set(done, total int64)
	Done(err error)
}

func (c *Cache) bar(name string) Bar {
	if c.Progress == nil || name == "" {
		return &lineBar{println: func(string) {}}
	}
	return c.Progress.Start(name)
}

// Lines is a Progress for logs: it prints a line when a download is complete.
type Lines func(text string)

// Start implements [Progress].
func (l Lines) Start(name string) Bar { return &lineBar{name: name, println: l} }

// Println implements [Progress].
func (l Lines) Println(text string) { l(text) }

// Close implements [Progress].
func (Lines) Close() {}

// LinesTo returns [Lines] that go to w.
func LinesTo(w io.Writer) Lines {
	var mu sync.Mutex
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(w, text)
	}
}

// Quiet passes on only what is printed, and tells of no download.
type Quiet struct{ Progress }

// Start implements [Progress].
func (Quiet) Start(string) Bar { return &lineBar{println: func(string) {}} }

type lineBar struct {
	name    string
	size    int64
	println func(string)
}

func (b *lineBar) Set(done, _ int64) { b.size = done }

func (b *lineBar) Done(err error) {
	switch {
	case err != nil:
	case b.size == 0:
		b.println("downloaded " + b.name)
	default:
		b.println(fmt.Sprintf("downloaded %s (%s)", b.name, Size(b.size)))
	}
}

// Size writes a number of bytes for people.
func Size(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("% .1f", decor.SizeB1024(n))
}

// Bars returns a Progress for a terminal.
func Bars(terminal io.Writer) Progress {
	return bars{mpb.New(mpb.WithOutput(terminal), mpb.WithWidth(24), mpb.WithAutoRefresh())}
}

type bars struct{ progress *mpb.Progress }

func (p bars) Println(text string) { fmt.Fprintln(p.progress, text) }

func (p bars) Close() { p.progress.Wait() }

func (p bars) Start(name string) Bar {
	return &liveBar{lineBar{name: name, println: p.Println}, p.progress.AddBar(0,
		mpb.PrependDecorators(decor.CountersKibiByte("% .1f / % .1f", decor.WC{W: 22})),
		mpb.AppendDecorators(decor.Name(name)),
	)}
}

type liveBar struct {
	lineBar
	bar *mpb.Bar
}

func (b *liveBar) Set(done, total int64) {
	b.size = done
	b.bar.SetTotal(max(done, total), false)
	b.bar.SetCurrent(done)
}

func (b *liveBar) Done(err error) {
	b.lineBar.Done(err)
	b.bar.Abort(true)
}
