package config

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var kinds = map[string]struct {
	table *table
	typ   reflect.Type
}{
	"Cluster":  {clusterTable, reflect.TypeFor[file[clusterSpec]]()},
	"Manifest": {manifestTable, reflect.TypeFor[file[Manifest]]()},
}

// goFields returns the struct fields below t, by their patterns.
func goFields(t reflect.Type, pattern string, found map[string]reflect.StructField) map[string]reflect.StructField {
	switch {
	case isScalar(t) || t == objectType:
	case t.Kind() == reflect.Slice:
		goFields(t.Elem(), pattern+"[]", found)
	case t.Kind() == reflect.Map:
		goFields(t.Elem(), pattern+".*", found)
	default:
		for _, f := range reflect.VisibleFields(t) {
			if key := f.Tag.Get("yaml"); key != "" && key != "-" {
				found[child(pattern, key)] = f
				goFields(f.Type, child(pattern, key), found)
			}
		}
	}
	return found
}

func TestTablesMatchTypes(t *testing.T) {
	for kind, k := range kinds {
		fields := goFields(k.typ, "", map[string]reflect.StructField{})
		for path, f := range fields {
			if !slices.Contains(k.table.keys[parent(path)], f.Tag.Get("yaml")) {
				t.Errorf("%s: %s has no row", kind, path)
			}
			for _, name := range []string{f.Tag.Get("check"), f.Tag.Get("keys")} {
				if _, ok := rules[name]; !ok && !slices.Contains([]string{"", "text", "hostsFile", "corefile", "local", "source"}, name) {
					t.Errorf("%s: %s names the unknown rule %s", kind, path, name)
				}
			}
			if text, ok := f.Tag.Lookup("default"); ok && k.table.values[path] != nil && !slices.Contains(k.table.working(path), text) {
				t.Errorf("%s: the default of %s is not a working value", kind, path)
			}
		}
		for path, r := range k.table.fields {
			if r.status == moved {
				path = "spec." + r.text
			}
			if _, ok := fields[path]; !ok && (r.status == works || r.status == moved) {
				t.Errorf("%s: %s is said to work, but nothing holds its value", kind, path)
			}
		}
	}
}

// nest returns a document that has value at pattern, and nothing else.
func nest(pattern, value string) string {
	keys := strings.Split(pattern, ".")
	for _, key := range slices.Backward(keys) {
		if name, isList := strings.CutSuffix(key, "[]"); isList {
			key, value = name, "["+value+"]"
		}
		value = "{" + strings.ReplaceAll(key, "*", "name") + ": " + value + "}"
	}
	return value
}

// Every row that says "warning" or "error" must lead to just that.
func TestRowsAreReported(t *testing.T) {
	for kind, k := range kinds {
		for _, r := range k.table.rows {
			if r.status != ignored && r.status != refused {
				continue
			}
			path, value, isValue := strings.Cut(r.path, "=")
			if !isValue {
				value = "other"
			}
			d := newDecoder("f.yaml", k.table, Options{})
			docs, _ := d.documents([]byte(nest(path, value)))
			d.decode(docs[0], d.fresh(k.typ), place{})
			got := map[status][]Problem{ignored: d.warnings, refused: d.errors}[r.status]
			if len(d.warnings)+len(d.errors) != 1 || len(got) != 1 || !strings.Contains(got[0].Message, r.text) {
				t.Errorf("%s: %s gave errors %v and warnings %v", kind, r.path, d.errors, d.warnings)
			}
		}
	}
}

// The list is KubeKey's, kept apart from the table so that a lost row shows.
func TestEveryKubeKeyFieldIsKnown(t *testing.T) {
	list, err := os.ReadFile("testdata/kubekey-fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		table, section := kinds[words[0]].table, words[1]
		for _, key := range words[2:] {
			if !slices.Contains(table.keys[section], key) {
				t.Errorf("%s: %s.%s has no row", words[0], section, key)
			}
		}
	}
}

func TestSchema(t *testing.T) {
	type schema struct {
		Type, Description string
		Default           json.RawMessage
		Maximum           int
		Deprecated        bool
		Enum              []string
		Items             *schema
		Properties        map[string]schema
	}
	data, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	var root schema
	if err := json.Unmarshal(data, &root); err != nil {
		t.Fatal(err)
	}
	spec := root.Properties["spec"].Properties
	if plugin := spec["network"].Properties["plugin"]; !slices.Contains(plugin.Enum, "bridge") || slices.Contains(plugin.Enum, "kubeovn") || string(plugin.Default) != `"calico"` {
		t.Errorf("network.plugin: %+v", plugin)
	}
	if host := spec["hosts"].Items.Properties; host["port"].Maximum != 65535 || host["port"].Description == "" || host["internalAddress"].Type != "string" {
		t.Errorf("hosts: %+v", host)
	}
	if k := spec["kubernetes"].Properties; string(k["maxPods"].Default) != "110" || !k["imageRepo"].Deprecated {
		t.Errorf("kubernetes: %+v", k)
	}
}
