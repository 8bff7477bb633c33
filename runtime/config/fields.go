package config

import (
	"reflect"
	"slices"
	"strings"
)

// status is what kk does with a field, or with one value of it.
type status int

const (
	works   status = iota // it takes effect
	ignored               // a warning; the default holds
	refused               // an error
	moved                 // an old name of the field or value in the row's text
)

// row is one line of a field table. The path is relative to spec unless it
// starts with "/"; "[]" stands for a list's items and "*" for a map's keys.
// "path=value" is one value of an enumeration. The text says what a working
// field means, or else why it does not work and what to do.
type row struct {
	path   string
	status status
	text   string
}

// table is the index of a kind's rows, by their full paths.
type table struct {
	rows   []row
	fields map[string]row
	values map[string][]row    // path is the value alone
	keys   map[string][]string // the keys that a mapping may have
	places map[string][]string // where a working key is, by its name in lower case
}

func newTable(groups ...[]row) *table {
	t := &table{fields: map[string]row{}, values: map[string][]row{}, keys: map[string][]string{}, places: map[string][]string{}}
	for _, r := range slices.Concat(groups...) {
		r.path = strings.TrimPrefix("spec."+r.path, "spec./")
		t.rows = append(t.rows, r)
		path, value, isValue := strings.Cut(r.path, "=")
		if isValue {
			t.values[path] = append(t.values[path], row{value, r.status, r.text})
			continue
		}
		t.fields[path] = r
		for path != "" {
			dot := strings.LastIndexByte(path, '.')
			key := strings.TrimSuffix(path[dot+1:], "[]")
			path = path[:max(0, dot)]
			if key != "*" && !slices.Contains(t.keys[path], key) {
				t.keys[path] = append(t.keys[path], key)
				if name := strings.ToLower(key); t.fields[child(path, key)].status == works {
					t.places[name] = append(t.places[name], child(path, key))
				}
			}
		}
	}
	return t
}

// working returns the values of an enumeration that take effect.
func (t *table) working(path string) []string {
	var names []string
	for _, v := range t.values[path] {
		if v.status == works {
			names = append(names, v.path)
		}
	}
	return names
}

// under puts rows that several places share below prefix.
func under(prefix string, rows []row) []row {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].path = prefix + "." + rows[i].path
	}
	return rows
}

// values lists the working values of an enumeration.
func values(path string, names ...string) []row {
	var rows []row
	for _, name := range names {
		rows = append(rows, row{path + "=" + name, works, ""})
	}
	return rows
}

// fieldByKey finds the struct field that a key decodes into.
func fieldByKey(t reflect.Type, key string) (reflect.StructField, bool) {
	for _, f := range reflect.VisibleFields(t) {
		if f.Tag.Get("yaml") == key {
			return f, true
		}
	}
	return reflect.StructField{}, false
}
