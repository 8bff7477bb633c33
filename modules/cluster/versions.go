package cluster

import (
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// KernelAtLeast compares a kernel release such as 6.1.0-28-amd64.
func KernelAtLeast(kernel string, major, minor int) bool {
	var a, b int
	_, _ = fmt.Sscanf(kernel, "%d.%d", &a, &b) // what cannot be read counts as old
	return a > major || (a == major && b >= minor)
}

// Release reads a version, or an image tag such as 3.6.5-0.
func Release(text string) (config.Version, error) {
	text, _, _ = strings.Cut(text, "-")
	return config.ParseVersion(text)
}

// Newer reports whether a is a later release than b. What cannot be read is not.
func Newer(a, b string) bool {
	first, errA := Release(a)
	second, errB := Release(b)
	return errA == nil && errB == nil && first.Compare(second) > 0
}
