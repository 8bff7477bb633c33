// Package core is the root of the task engine, which knows nothing about
// Kubernetes. Its packages, with those of runtime, are KubeKeel's Go API:
//
//   - [github.com/kubekeel/kubekeel/core/pipeline] runs modules of tasks. Start with its example.
//   - [github.com/kubekeel/kubekeel/core/task] says where an action runs, and how often it is tried.
//   - [github.com/kubekeel/kubekeel/core/action] holds what a task can do to a host.
//   - [github.com/kubekeel/kubekeel/core/report] shows a run as lines or JSON.
//   - [github.com/kubekeel/kubekeel/core/pipelinefile] reads a pipeline from YAML.
package core
