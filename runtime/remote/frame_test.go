package remote

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const testToken = "AAB% " // repeats itself, which a careless search for its start would miss

// split feeds stream to a splitter in pieces, and returns the data with each
// marker in angle brackets.
func split(stream []byte, size func() int) string {
	var out bytes.Buffer
	s := splitter{
		token:  []byte(testToken),
		data:   func(p []byte) { out.Write(p) },
		marker: func(word, arg string) { out.WriteString("<" + word + "|" + arg + ">") },
	}
	for len(stream) > 0 {
		piece := bytes.Clone(stream[:min(size(), len(stream))])
		_, _ = s.Write(piece)
		stream = stream[len(piece):]
		clear(piece) // as a caller that reuses its buffer does
	}
	s.flush()
	return out.String()
}

func TestSplitterFindsMarkersWhereverTheStreamIsCut(t *testing.T) {
	nearMisses := rapid.StringOf(rapid.SampledFrom([]rune("AAB% \n\x00x"))).Filter(func(s string) bool { return !strings.Contains(s, testToken) })
	rapid.Check(t, func(t *rapid.T) {
		var stream, want string
		for range rapid.IntRange(0, 5).Draw(t, "markers") {
			data, word, arg := nearMisses.Draw(t, "data"), rapid.StringMatching(`[a-z]+`).Draw(t, "word"), rapid.StringMatching(`[ -~]*`).Draw(t, "arg")
			stream += data + testToken + word + " " + arg + "\n"
			want += data + "<" + word + "|" + arg + ">"
		}
		rest := nearMisses.Draw(t, "rest")
		if got := split([]byte(stream+rest), func() int { return rapid.IntRange(1, 12).Draw(t, "size") }); got != want+rest {
			t.Fatalf("got %q, want %q", got, want+rest)
		}
	})
}

func FuzzSplitter(f *testing.F) {
	f.Add([]byte("outAAAB% end 0\nAAB% ready\nAAB"), uint8(1))
	f.Add([]byte("\x00\xffAAB%% \nAAB% cut off"), uint8(4))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		var want strings.Builder
		for line := range strings.Lines(string(stream)) {
			if data, marker, found := strings.Cut(line, testToken); found && strings.HasSuffix(line, "\n") {
				word, arg, _ := strings.Cut(strings.TrimSuffix(marker, "\n"), " ")
				line = data + "<" + word + "|" + arg + ">"
			}
			want.WriteString(line)
		}
		if got := split(stream, func() int { return int(size) + 1 }); got != want.String() {
			t.Fatalf("got %q, want %q", got, want.String())
		}
	})
}
