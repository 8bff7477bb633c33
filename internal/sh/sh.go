// Package sh holds the functions that scripts of several packages share.
package sh

import _ "embed"

// Flush begins a script that calls flush.
//
//go:embed flush.sh
var Flush string
