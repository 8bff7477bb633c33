// Package bench measures kk against other tools in the same run, and fails when
// a target is missed. It needs the build tag bench; see docs/performance.md.
package bench
