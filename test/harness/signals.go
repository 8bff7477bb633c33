package harness

import (
	"os"
	"os/signal"
	"syscall"
)

// PassOnSignals lets a test interrupt kk even where the tests run under nohup. A child
// inherits a signal that is ignored, and gets the default for one that is caught.
func PassOnSignals() {
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}
