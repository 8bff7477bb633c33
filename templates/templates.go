// Package templates holds the unit files, configs, scripts and manifests that
// the installer renders. Each module's tests compare them with golden files.
package templates

import (
	"embed"
	"encoding/json"
	"strings"
	"text/template"

	"github.com/kubekeel/kubekeel/runtime/remote"
)

//go:embed files
var files embed.FS

// Every value from a user enters a file through one of these.
var functions = template.FuncMap{
	"json":   toJSON,
	"shell":  remote.Quote,
	"unit":   unitWord,
	"env":    envValue,
	"indent": indent,
}

func parse(name string) *template.Template {
	return template.Must(template.New(name).Option("missingkey=error").Funcs(functions).ParseFS(files, "files/"+name))
}

// toJSON quotes for YAML, and quotes strings for TOML.
func toJSON(value any) (string, error) {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return strings.TrimSuffix(b.String(), "\n"), err
}

var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "%", "%%", "$", "$$")

// unitWord quotes one word of a systemd Exec line.
func unitWord(word string) string { return `"` + unitEscapes.Replace(word) + `"` }

var envEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

// envValue quotes a value so that systemd's EnvironmentFile and a shell read it alike.
func envValue(value string) string { return `"` + envEscapes.Replace(value) + `"` }

// indent puts spaces before each line that is not empty, and drops the last line break.
func indent(spaces int, text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			b.WriteString(strings.Repeat(" ", spaces))
		}
		b.WriteString(line)
	}
	return strings.TrimSuffix(b.String(), "\n")
}
