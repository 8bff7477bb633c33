package pipelinefile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/runtime/remote"
)

// unfit are the functions, beyond those that sprig sets apart, which would
// change a file on every run, or change variables that hosts share.
var unfit = []string{
	"ago", "durationRound", "randInt", "shuffle", "values", "bcrypt", "htpasswd", "encryptAES",
	"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	"set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite",
}

var functions = sync.OnceValue(func() template.FuncMap {
	funcs := sprig.HermeticTxtFuncMap()
	for _, name := range unfit {
		delete(funcs, name)
	}
	// As text/template has them, so that a secret can be followed through these too.
	maps.Copy(funcs, template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	funcs["keys"] = func(m map[string]any) []string { return slices.Sorted(maps.Keys(m)) }
	funcs["hasKey"] = hasKey
	funcs["toYaml"] = toYAML
	funcs["shellQuote"] = func(value any) string { return remote.Quote(fmt.Sprint(value)) }
	return funcs
})

// hasKey, unlike sprig's, also takes .Results, .Roles and labels.
func hasKey(mapping any, key string) (bool, error) {
	m := reflect.ValueOf(mapping)
	if m.Kind() != reflect.Map || m.Type().Key() != reflect.TypeFor[string]() {
		return false, fmt.Errorf("%v is not a mapping", mapping)
	}
	return m.MapIndex(reflect.ValueOf(key)).IsValid(), nil
}

func toYAML(value any) (string, error) {
	var b strings.Builder
	enc := yaml.NewEncoder(&b)
	enc.SetIndent(2)
	err := enc.Encode(value)
	return strings.TrimSuffix(b.String(), "\n"), err
}
