package support

import (
	"regexp"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// The bundle never reads a key, a kubeconfig or a Secret. These catch what finds
// its way into logs and configs all the same.
var patterns = []struct {
	find    *regexp.Regexp
	replace string
}{
	{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\z)`), "***"},
	{regexp.MustCompile(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`), "***"},
	{regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`), "***"},
	{regexp.MustCompile(`(://)[^/\s]+@`), "$1***@"},
	{regexp.MustCompile(`(?i)\b(authorization["']?\s*[:=][\s\["']*(?:bearer|basic)) +[^\s"']+`), "$1 ***"},
	{regexp.MustCompile(`(?i)(name["']?: *["']?[\w.-]*` + secretName + `["']?,?\s*["']?value["']?: *)` + value), "$1***"},
	{regexp.MustCompile(`(?i)((?:` + secretName + `|(?m:^ *)auth)["']? *[:=] *)` + value), "$1***"},
}

const (
	secretName = `(?:password|passwd|secret|token|key-data|certificate-?key|access[_-]?key|secret[_-]?key|api[_-]?key)`
	value      = `(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\S+)`
)

func redact(known *secret.Mask, text string) string {
	text = known.Redact(text)
	for _, p := range patterns {
		text = p.find.ReplaceAllString(text, p.replace)
	}
	return text
}
