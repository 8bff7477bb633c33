// Command kk is KubeKeel: an SSH task engine and a Kubernetes installer.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

func main() {
	// What nohup or a script's & has turned off stays off.
	signals := append(slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored), syscall.SIGTERM)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// A second Ctrl-C ends kk at once.
	context.AfterFunc(ctx, stop)
	// Without this, a closed pipe on stdout would end kk half way through a change.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stdout, stderr := newOutput(ctx, os.Stdout), newOutput(ctx, os.Stderr)
	a := &app{stdin: os.Stdin, stdout: stdout.writer(), stderr: stderr.writer()}
	code := a.main(ctx, os.Args[1:])
	if err := stdout.lost(); err != nil {
		fmt.Fprintf(stderr, "some of the output is lost: %v\n  Make room, or send it elsewhere. What a run has done is in the work directory's logs.\n", err)
		if code = cmp.Or(code, exitFailed); ctx.Err() != nil {
			code = exitInterrupted
		}
	}
	os.Exit(code)
}
