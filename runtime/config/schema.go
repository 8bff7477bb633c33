package config

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
)

// Schema returns a JSON Schema of the Cluster file, for editors. It describes
// the usual spelling of each key and value; [Load] accepts more.
func Schema() ([]byte, error) {
	t := reflect.TypeFor[file[clusterSpec]]()
	reflector := jsonschema.Reflector{
		FieldNameTag:               "yaml",
		Anonymous:                  true,
		DoNotReference:             true,
		RequiredFromJSONSchemaTags: true,
		Mapper:                     textSchema,
	}
	s := reflector.ReflectFromType(t)
	clusterTable.annotate(s, t, "")
	s.Title, s.Required = "KubeKeel Cluster", []string{"kind", "spec"}
	s.AdditionalProperties = nil // keys that only hold anchors
	s.Properties.Value("kind").Const = "Cluster"
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return nil, err
	}
	return append(data, '\n'), nil
}

// textSchema describes the types whose form in a file is not their form in Go.
func textSchema(t reflect.Type) *jsonschema.Schema {
	anyOf := func(types ...string) *jsonschema.Schema {
		s := &jsonschema.Schema{}
		for _, name := range types {
			s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Type: name})
		}
		return s
	}
	switch {
	case t == objectType:
		return &jsonschema.Schema{Type: "object"}
	case t == secretType:
		return anyOf("string", "number", "null")
	case t == durationType:
		return anyOf("integer", "string")
	case t == reflect.TypeFor[[]netip.Prefix]():
		return anyOf("string", "array")
	case t.Kind() == reflect.Struct && isScalar(t):
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}

// annotate adds what the table and the tags know to the schema of type typ.
func (t *table) annotate(s *jsonschema.Schema, typ reflect.Type, pattern string) {
	switch {
	case s.Items != nil:
		t.annotate(s.Items, typ.Elem(), pattern+"[]")
		return
	case typ.Kind() == reflect.Map:
		t.annotate(s.AdditionalProperties, typ.Elem(), pattern+".*")
		return
	}
	for _, key := range t.keys[pattern] {
		path := child(pattern, key)
		r := t.fields[path]
		if r.status != works {
			s.Properties.Set(key, &jsonschema.Schema{Deprecated: true, Description: r.outcome()})
			continue
		}
		field, _ := fieldByKey(typ, key)
		property := s.Properties.Value(key)
		property.Description = r.text
		property.Minimum, property.Maximum = json.Number(field.Tag.Get("min")), json.Number(field.Tag.Get("max"))
		for _, v := range t.values[path] {
			if v.status != refused {
				property.Enum = append(property.Enum, v.path)
			}
		}
		if text, ok := field.Tag.Lookup("default"); ok {
			property.Default = text
			if json.Valid([]byte(text)) {
				property.Default = json.RawMessage(text)
			}
		}
		t.annotate(property, field.Type, path)
	}
}

// outcome says what happens to a field or value that does not simply work.
func (r row) outcome() string {
	switch r.status {
	case moved:
		return "Read as " + strings.ReplaceAll(r.text, "*", "NAME")
	case refused:
		return "Error: " + r.text
	}
	return "Warning: " + r.text
}
