package remote

import (
	"fmt"
	"strings"
)

// Quote returns args as words that sh reads back unchanged, also as a command.
func Quote(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		// In first place, a bare word could be an assignment or a keyword.
		special := i == 0 && (strings.Contains(arg, "=") || keywords[arg])
		if arg == "" || special || strings.ContainsFunc(arg, needsQuotes) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words[i] = arg
	}
	return strings.Join(words, " ")
}

var keywords = map[string]bool{
	"case": true, "coproc": true, "do": true, "done": true, "elif": true, "else": true, "esac": true, "fi": true, "for": true,
	"function": true, "if": true, "in": true, "select": true, "then": true, "time": true, "until": true, "while": true,
}

func needsQuotes(r rune) bool {
	return !isWordChar(r) && !strings.ContainsRune("@%+=:,./-", r)
}

func isWordChar(r rune) bool {
	return r == '_' || ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9')
}

// oneLine encodes text as a line of printable ASCII that printf %b decodes.
func oneLine(text string) string {
	var b strings.Builder
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\n':
			b.WriteString(`\n`)
		case c == '\\':
			b.WriteString(`\\`)
		case c < ' ' || c > '~' || (c == ' ' && (i == 0 || i == len(text)-1)): // read trims blanks
			fmt.Fprintf(&b, `\0%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}
