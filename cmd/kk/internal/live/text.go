package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
)

// style is the parameter of the terminal's SGR sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// palette says whether styles are used.
type palette bool

func (p palette) paint(s style, text string) string {
	if !p || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")

// clip makes text one line of at most width characters.
func clip(text string, width int) string {
	runes := []rune(oneLine.Replace(report.Printable(text)))
	if len(runes) <= width {
		return string(runes)
	}
	return string(runes[:max(0, width-1)]) + "…"
}

func seconds(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", d.Seconds())
}

func size(bytes float64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.2f GiB", bytes/(1<<30))
	}
	return fmt.Sprintf("%.1f MiB", bytes/(1<<20))
}

func hostList(hosts []string) string {
	const named = 3
	slices.Sort(hosts)
	if len(hosts) > named+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(hosts[:named], ", "), len(hosts)-named)
	}
	return strings.Join(hosts, ", ")
}
