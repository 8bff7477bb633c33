// Package sh loads the shell scripts that packages embed, and holds the functions that several share.
package sh

import (
	"embed"
	"strings"
)

//go:embed sh
var scripts embed.FS

// Flush begins a script that calls flush.
var Flush = Read(scripts, "flush")

// Keep copies a file to a place that has none yet, so that a power cut leaves it whole or absent.
var Keep = Flush + Read(scripts, "keep")

// Read returns sh/NAME.sh without its lines of comment, which would only lengthen
// diffs and errors. It is for a package's variables, and panics if there is no such file.
func Read(files embed.FS, name string) string {
	text, err := files.ReadFile("sh/" + name + ".sh")
	if err != nil {
		panic(err)
	}
	var b strings.Builder
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			b.WriteString(line)
		}
	}
	return b.String()
}
