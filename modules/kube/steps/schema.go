package steps

import (
	_ "embed"
	"encoding/json"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/runtime/config"
)

//go:embed schema.yaml
var schema []byte

// Schema returns a JSON Schema of the Pipeline file, with the kinds of this package, for editors.
func Schema() ([]byte, error) {
	var object config.Object
	if err := yaml.Unmarshal(schema, &object); err != nil {
		return nil, err
	}
	return json.MarshalIndent(object, "", "  ")
}
