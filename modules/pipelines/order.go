// Package pipelines lists the modules of each operation, and their order.
package pipelines

import "github.com/kubekeel/kubekeel/core/pipeline"

// after returns m, to be run once the named modules have finished.
func after(m pipeline.Module, names ...string) pipeline.Module {
	m.After = append(m.After, names...)
	return m
}
