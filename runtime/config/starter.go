package config

import (
	"cmp"
	_ "embed"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed starter.yaml
var starter string

// Starter returns a short, commented Cluster file to start from. Empty
// arguments mean "sample" and [DefaultKubernetesVersion]. [Parse] says whether
// other ones are valid.
func Starter(name, kubernetesVersion string) []byte {
	if v, err := ParseVersion(kubernetesVersion); err == nil {
		kubernetesVersion = v.String()
	}
	return []byte(strings.NewReplacer(
		"{{name}}", yamlText(cmp.Or(name, "sample")),
		"{{version}}", yamlText(cmp.Or(kubernetesVersion, DefaultKubernetesVersion)),
	).Replace(starter))
}

// yamlText quotes text unless YAML reads it as that same text.
func yamlText(text string) string {
	if out, err := yaml.Marshal(text); err == nil && string(out) == text+"\n" {
		return text
	}
	return strconv.Quote(text)
}
