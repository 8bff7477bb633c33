// Package lastwords finds, in the log of a program that has exited, the line that says why.
package lastwords

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Lines is how much of a log's end may follow that line, as a usage text or a stack trace does.
const Lines = 1000

var (
	// fatal matches how Kubernetes' programs, etcd, containerd, CoreDNS, HAProxy, Go and systemd give up.
	fatal = regexp.MustCompile(`^(Error: |error: |panic: |fatal error: |F\d{4} |containerd: |flag provided but not defined|invalid (boolean )?value |` +
		`plugin/\w+: |\S*Corefile\S*:\d+ |\[ALERT\])|"command failed"|"level":"(fatal|panic)"|level=fatal|\[FATAL\]|failed to verify flags|Failed at step |` + controlExit)
	// aside matches what systemd, and Go's flags, say after any exit.
	aside = regexp.MustCompile(`^\S+\.service: |^(Start(ed|ing)|Stopp(ed|ing)|Failed to start|This usually indicates) `)
	// header is klog's, with the words that Kubernetes puts before each such error.
	header = regexp.MustCompile(`^[EFWI]\d{4} [\d:.]+ +\d+ \S+\] ("command failed" err=)?|^Error: `)
	// These match klog's quotes around a message, and around a message and its error.
	quoted, withError = regexp.MustCompile(`^"(.*)"$`), regexp.MustCompile(`^"([^"]*)" err="(.*)"$`)
)

const (
	longest = 600
	// systemd ends a run with one of these. The second is for a command that a unit runs before the program.
	mainExit, controlExit = "service: Main process exited", "service: Control process exited"
)

// In returns that line, or else the program's last. It is empty for an empty log.
func In(log string) string {
	lines := lastRun(strings.Split(strings.TrimSpace(log), "\n"))
	for i, line := range slices.Backward(lines) {
		if !fatal.MatchString(line) {
			continue
		}
		// klog puts an error of several lines below its header.
		for _, more := range lines[i+1:] {
			if !strings.HasSuffix(lines[i], "=<") || strings.TrimSpace(more) == ">" {
				break
			}
			line += " " + strings.TrimSpace(more)
		}
		return tidy(line)
	}
	for _, line := range slices.Backward(lines) {
		if !aside.MatchString(line) {
			return tidy(line)
		}
	}
	return ""
}

// lastRun returns, of a unit's journal, the lines of the last run that has ended. An earlier one may have had another cause.
func lastRun(lines []string) []string {
	lastEnd := func(lines []string) int {
		for i, line := range slices.Backward(lines) {
			if strings.Contains(line, mainExit) || strings.Contains(line, controlExit) {
				return i
			}
		}
		return -1
	}
	if end := lastEnd(lines); end >= 0 {
		return lines[lastEnd(lines[:end])+1 : end+1]
	}
	return lines
}

func tidy(line string) string {
	// etcd logs JSON.
	var entry struct{ Msg, Error string }
	if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg != "" {
		line = strings.TrimSuffix(entry.Msg+": "+entry.Error, ": ")
	}
	line = strings.TrimPrefix(header.ReplaceAllString(strings.TrimSpace(line), ""), "< ")
	line = strings.ReplaceAll(quoted.ReplaceAllString(withError.ReplaceAllString(line, `"$1: $2"`), "$1"), `\"`, `"`)
	if len(line) > longest {
		return strings.ToValidUTF8(line[:longest], "") + "..."
	}
	return line
}
