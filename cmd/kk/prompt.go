package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/term"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

func (a *app) interactive() bool { return a.stdin != nil && term.IsTerminal(int(a.stdin.Fd())) }

// confirm looks, says what the operation would do, and asks, unless that is nothing.
func (s *session) confirm(ctx context.Context, op *operation.Operation, question string) error {
	if !s.interactive() {
		return errors.New("this command changes hosts, and there is no terminal to ask on\n  Add --yes to go ahead, or --dry-run to see what would change.")
	}
	said, o := map[report.Notice]bool{}, s.options()
	o.Report = report.NewStream(s.runtime.Secrets(), s.stream.Emit, func(e report.Event) {
		if notice, ok := e.(report.Notice); ok {
			said[notice] = true
		}
	})
	s.view.Pause(func() { fmt.Fprintln(s.stderr, "Looking at the hosts...") })
	preview, err := operation.Look(ctx, s.runtime, op, o)
	if s.said = said; err != nil || !preview.Changes() {
		return s.end(ctx, report.Summary{}, err)
	}
	var answer string
	s.view.Pause(func() {
		fmt.Fprintf(s.stderr, "%s%s [yes/no] ", report.Printable(preview.String()), question)
		typed := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(s.stdin).ReadString('\n')
			typed <- line
		}()
		select {
		case answer = <-typed:
		case <-ctx.Done():
		}
	})
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("declined; no host was changed")
	}
	return nil
}

// passphrasePrompt returns nil when there is nobody to ask.
func (a *app) passphrasePrompt(v view) func(keyPath string) (secret.Value, error) {
	if !a.interactive() {
		return nil
	}
	// Ctrl-C ends a run without waiting for the prompt, which has turned echo off.
	fd := int(a.stdin.Fd())
	var asking atomic.Bool
	if state, err := term.GetState(fd); err == nil {
		a.restoreTerminal = func() {
			if asking.Load() {
				_ = term.Restore(fd, state)
			}
		}
	}
	return func(keyPath string) (passphrase secret.Value, err error) {
		asking.Store(true)
		defer asking.Store(false)
		v.Pause(func() {
			fmt.Fprintf(a.stderr, "Passphrase for %s: ", keyPath)
			var typed []byte
			typed, err = term.ReadPassword(fd)
			fmt.Fprintln(a.stderr)
			passphrase = secret.New(string(typed))
		})
		return passphrase, err
	}
}
