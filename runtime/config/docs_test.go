package config

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestDocs(t *testing.T) {
	for _, part := range []struct{ page, name, text string }{
		{"cluster-file.md", "cluster", reference("Cluster", liveClasses(t))},
		{"cluster-file.md", "manifest", reference("Manifest", nil)},
		{"kubekey.md", "cluster", exceptions(clusterTable)},
		{"kubekey.md", "manifest", exceptions(manifestTable)},
	} {
		path := "../../docs/" + part.page
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		begin, end := "<!-- generated: "+part.name+" -->\n", "<!-- end generated -->\n"
		before, rest, _ := strings.Cut(string(page), begin)
		text, after, found := strings.Cut(rest, end)
		switch {
		case !found:
			t.Errorf("%s lacks the marks of %s", path, part.name)
		case text == part.text:
		case os.Getenv("UPDATE_GOLDEN") != "":
			if err := os.WriteFile(path, []byte(before+begin+part.text+end+after), 0o644); err != nil {
				t.Fatal(err)
			}
		default:
			t.Errorf("%s is out of date; run this test with UPDATE_GOLDEN=1", path)
		}
	}
}

func TestDocsExample(t *testing.T) {
	page, err := os.ReadFile("../../docs/cluster-file.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	if _, err := Parse("example", []byte(example), Options{Strict: true, SkipSecrets: true}); err != nil {
		t.Error(err)
	}
}

// sameAs names the places whose keys the reference gives once, elsewhere.
var sameAs = map[string]string{
	"spec.system.postClusterInstall":      "system.preInstall",
	"spec.system.postInstall":             "system.preInstall",
	"spec.addons[].preInstall":            "system.preInstall",
	"spec.addons[].postInstall":           "system.preInstall",
	"spec.dns.nodelocaldns.externalZones": "dns.coredns.externalZones",
}

func shown(path string) string {
	return "`" + strings.ReplaceAll(strings.TrimPrefix(path, "spec."), "*", "NAME") + "`"
}

// liveClasses returns what looks a key up in testdata/live.txt, and fails the test on one that has no class there.
func liveClasses(t *testing.T) func(key string) string {
	text, err := os.ReadFile("testdata/live.txt")
	if err != nil {
		t.Fatal(err)
	}
	return func(key string) string {
		for _, class := range []string{"rolled", "harmless", "refused"} {
			if strings.Contains(string(text), "\n"+class+" "+key+"\n") {
				return class
			}
		}
		t.Errorf("testdata/live.txt does not say whether a change of %s on a live cluster is rolled, harmless or refused", key)
		return ""
	}
}

// reference lists the fields that take effect; a Cluster's get a table for each section.
func reference(kind string, class func(key string) string) string {
	k := kinds[kind]
	fields := goFields(k.typ, "", map[string]reflect.StructField{})
	var b strings.Builder
	last := "none"
	for _, r := range k.table.rows {
		f, isField := fields[r.path]
		rest, inSpec := strings.CutPrefix(r.path, "spec.")
		if !isField || !inSpec || r.status != works || sameAs[strings.TrimSuffix(parent(r.path), "[]")] != "" || strings.HasPrefix(rest, "ssh.") {
			continue
		}
		section := ""
		if kind == "Cluster" {
			section = "\n### " + rest[:strings.IndexAny(rest+".", ".[")] + "\n"
		}
		if section != last {
			head := "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
			if class != nil {
				head = "\n| Key | Type | Default | Meaning | Live |\n|---|---|---|---|---|\n"
			}
			b.WriteString(section + head)
			last = section
		}
		typ, fallback := typeName(f.Type, f.Tag), f.Tag.Get("default")
		if names := k.table.working(r.path); names != nil {
			typ = strings.Replace(typ, "text", "`"+strings.Join(names, "`, `")+"`", 1)
		}
		if other := sameAs[r.path]; other != "" {
			typ = "as `" + other + "`"
		}
		if fallback != "" {
			fallback = "`" + fallback + "`"
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s |", shown(r.path), typ, fallback, r.text)
		if class != nil {
			b.WriteString(" " + class(strings.Trim(shown(r.path), "`")) + " |")
		}
		b.WriteString("\n")
	}
	return b.String() + "\n"
}

func typeName(t reflect.Type, tag reflect.StructTag) string {
	switch {
	case t == secretType:
		return "secret"
	case t == durationType:
		return unitNames[tag.Get("unit")]
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.Int || t.Kind() == reflect.Int64:
		return "number"
	case t.Kind() == reflect.Slice:
		return strings.TrimSuffix("list of "+typeName(t.Elem(), tag), " of mapping")
	case !isScalar(t):
		return "mapping"
	case slices.Contains([]string{"local", "source"}, tag.Get("check")):
		return "local path"
	}
	return "text"
}

// exceptions lists the fields and values that do not simply take effect.
func exceptions(t *table) string {
	text := "\n| Field | What kk does |\n|---|---|\n"
	for _, r := range t.rows {
		outcome := r.outcome()
		if r.status == moved && !strings.Contains(r.path, "=") {
			outcome += ", with a warning"
		}
		if r.status != works {
			text += fmt.Sprintf("| %s | %s |\n", shown(strings.Replace(r.path, "=", ": ", 1)), outcome)
		}
	}
	return text + "\n"
}
