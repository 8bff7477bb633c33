package steps

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

const head = "apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  modules:\n  - "

func published(t *testing.T) (s jsonschema.Schema) {
	text, err := Schema()
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(text, &s))
	return s
}

func TestTheSchemaTakesTheExamplesAndNoMistake(t *testing.T) {
	s := published(t)
	resolved, err := s.Resolve(nil)
	expect.NoError(t, err)
	judge := func(text []byte) error {
		var file any
		expect.NoError(t, yaml.Unmarshal(text, &file))
		return resolved.Validate(file)
	}
	for _, name := range []string{"users", "survey", "web/pipeline", "app/pipeline", "production/patch", "hardening/pipeline", "hardening/os", "hardening/ssh"} {
		text, err := os.ReadFile("../../../examples/" + name + ".yaml")
		expect.NoError(t, err)
		expect.NoError(t, judge(text))
	}
	for _, task := range []string{"comand: ls", "command: ls, print: a", "copy: {dest: /a}", "file: {path: /a, state: folder}"} {
		expect.Error(t, judge([]byte(head+"{name: m, tasks: [{name: t, "+task+"}]}")))
	}
}

// kk lists the keys that a mapping may have when it meets another.
func TestTheSchemaHasTheKeysThatKKReads(t *testing.T) {
	s := published(t)
	hosts, err := config.Load("../../../examples/hosts.yaml", config.Options{HostsOnly: true})
	expect.NoError(t, err)
	const stray = "zzzzzzzzzzzz: 1"
	mappings := map[string]*jsonschema.Schema{
		"{include: x, " + stray + "}":                  s.Defs["include"],
		"{name: m, " + stray + "}":                     s.Defs["module"],
		"{name: m, tasks: [{name: t, " + stray + "}]}": s.Defs["task"],
	}
	for key, property := range s.Defs["task"].Properties {
		if property.Properties != nil {
			mappings["{name: m, tasks: [{name: t, "+key+": {"+stray+"}}]}"] = property
		}
	}
	api := kube.NewAPI("")
	for module, mapping := range mappings {
		_, err := pipelinefile.Parse("p.yaml", []byte(head+module), hosts, pipelinefile.Options{Kinds: Kinds(api), Selectors: Selectors(api)})
		expect.Error(t, err, `there is no key "zzzzzzzzzzzz"; use `)
		listed := regexp.MustCompile(`zzz"; use (.*)`).FindStringSubmatch(err.Error())[1]
		known := slices.Sorted(strings.FieldsSeq(strings.NewReplacer(",", "", " or ", " ").Replace(listed)))
		expect.Equal(t, strings.Join(slices.Sorted(maps.Keys(mapping.Properties)), " "), strings.Join(known, " "))
	}
}
