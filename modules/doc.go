// Package modules is the Kubernetes installer, written as modules of the engine
// in core/. Nothing below it is public API: it changes between releases.
package modules
