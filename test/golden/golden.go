// Package golden compares rendered text with files in testdata. Run the tests
// with UPDATE_GOLDEN=1 to write the files anew.
package golden

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
)

// Check fails the test unless got equals testdata/NAME.
func Check(t testing.TB, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := action.Diff(path, string(want), string(got)); diff != "" {
		t.Errorf("the text differs from its golden file; if that is meant, run with UPDATE_GOLDEN=1\n%s", diff)
	}
}

// Files is [Check] for a set of files, each shown under its destination.
func Files(t testing.TB, name string, files ...action.Copy) {
	t.Helper()
	var all []byte
	for _, f := range files {
		text, err := f.Source.ReadAll()
		if err != nil {
			t.Fatalf("%s: %v", f.Dest, err)
		}
		all = append(append(all, "==> "+f.Dest+" "+f.Mode.String()+"\n"...), text...)
	}
	Check(t, name, all)
}

// Section is [Check] for the part of a page between the marks of that name.
func Section(t testing.TB, path, name, got string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	begin, end := "<!-- generated: "+name+" -->\n", "<!-- end generated -->\n"
	before, rest, _ := strings.Cut(string(page), begin)
	want, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Errorf("%s lacks the marks of %s", path, name)
	case got == want:
	case os.Getenv("UPDATE_GOLDEN") == "":
		t.Errorf("%s is out of date; run this test with UPDATE_GOLDEN=1\n%s", path, action.Diff(path, want, got))
	default:
		if err := os.WriteFile(path, []byte(before+begin+got+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Keeps fails the test unless got has every line of testdata/NAME, which a release
// wrote. UPDATE_GOLDEN leaves that file alone; UPDATE_RELEASED adds today's lines to it.
func Keeps(t testing.TB, name string, got []string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	text, err := os.ReadFile(path)
	released := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if os.Getenv("UPDATE_RELEASED") != "" {
		all := slices.Compact(slices.Sorted(slices.Values(append(released, got...))))
		err = os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range released {
		if !slices.Contains(got, line) {
			t.Errorf("a release had this, and it is gone: %s", line)
		}
	}
}
