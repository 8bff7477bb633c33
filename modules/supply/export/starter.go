package export

import (
	"bytes"
	_ "embed"
	"text/template"

	"github.com/kubekeel/kubekeel/runtime/artifact"
)

//go:embed starter.yaml.tmpl
var starterText string

var starter = template.Must(template.New("manifest").Parse(starterText))

// Starter is what a Manifest to start from says. It has at least one set of Versions.
type Starter struct {
	Name     string
	Arches   []string
	Versions []artifact.Versions
	Registry bool
	Images   []string
}

// Text returns the Manifest, with comments.
func (s Starter) Text() ([]byte, error) {
	var out bytes.Buffer
	err := starter.Execute(&out, s)
	return out.Bytes(), err
}
