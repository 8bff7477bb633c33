package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// output is stdout or stderr. A run goes on when writing fails, so it remembers that for the exit
// code. A reader that has stalled holds a run up, but not its end after a signal.
type output struct {
	file        *os.File
	interrupted <-chan struct{}

	mu  sync.Mutex
	err error
}

func newOutput(ctx context.Context, file *os.File) *output {
	return &output{file: file, interrupted: ctx.Done()}
}

// writer is the file itself if that is a terminal, which views and bars must recognize.
func (o *output) writer() io.Writer {
	if _, ok := terminal(o.file); ok {
		return o.file
	}
	return o
}

const readerTime = 2 * time.Second

var errStalled = errors.New("its reader has stalled")

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.err = o.write(bytes.Clone(p))
	}
	if o.err != nil {
		return 0, o.err
	}
	return len(p), nil
}

func (o *output) write(p []byte) error {
	written := make(chan error, 1)
	go func() {
		_, err := o.file.Write(p)
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-o.interrupted:
	}
	select {
	case err := <-written:
		return err
	case <-time.After(readerTime):
		return errStalled
	}
}

// lost returns why output is missing, unless its reader has had enough, as head has.
func (o *output) lost() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if errors.Is(o.err, syscall.EPIPE) {
		return nil
	}
	return o.err
}
