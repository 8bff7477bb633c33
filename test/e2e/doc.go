// Package e2e runs kk against the lab. The build tag e2e selects the scenarios
// that CI runs, and e2efull the long ones; see docs/lab.md.
package e2e
