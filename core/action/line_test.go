package action

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestLineKeepsAFileAsItWasSaved(t *testing.T) {
	l := Line{Line: "a=2", Match: regexp.MustCompile("^a=.$")}
	for before, after := range map[string]string{
		"":                "a=2\n",
		"b":               "b\na=2\n",
		"b\na=2":          "b\na=2",
		"a=1\r\nb\r\n":    "a=2\r\nb\r\n",
		"\ufeffa=1\nb\n":  "\ufeffa=2\nb\n",
		"a=1\n\na=2\na=3": "a=2\n\n",
	} {
		expect.Equal(t, l.in(before), after)
	}
}

func TestLineChangesNothingTheSecondTime(t *testing.T) {
	patterns := []*regexp.Regexp{nil, regexp.MustCompile("^a"), regexp.MustCompile("b$")}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "\n", "\r\n"})).Draw(t, "text"), "")
		l := Line{
			Line: rapid.SampledFrom([]string{"a", "ab", "c"}).Draw(t, "line"), Absent: rapid.Bool().Draw(t, "absent"),
			Match: rapid.SampledFrom(patterns).Draw(t, "match"), Before: rapid.SampledFrom(patterns).Draw(t, "before"),
		}
		if once := l.in(text); l.in(once) != once {
			t.Fatalf("%q became %q, and then %q", text, once, l.in(once))
		}
	})
}
