package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Mask removes known secrets from text that came from elsewhere, such as a
// command's output. The zero Mask is ready, and safe for concurrent use.
type Mask struct {
	mu       sync.RWMutex
	pieces   []string
	replacer *strings.Replacer
}

// minLine keeps a short line of a long secret, such as "}", from blanking
// unrelated text.
const minLine = 8

// Add registers secrets.
func (m *Mask) Add(values ...Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, v := range values {
		if v.IsZero() {
			continue
		}
		m.pieces = append(m.pieces, v.Reveal())
		// A diff puts a prefix before each line, so lines are masked singly too.
		for line := range strings.Lines(v.Reveal()) {
			if line = strings.TrimSpace(line); len(line) >= minLine {
				m.pieces = append(m.pieces, line)
			}
		}
	}
	// Longest first, so that a secret that contains another goes whole.
	slices.SortFunc(m.pieces, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	m.pieces = slices.Compact(m.pieces)
	pairs := make([]string, 0, 2*len(m.pieces))
	for _, p := range m.pieces {
		pairs = append(pairs, p, hidden)
	}
	m.replacer = strings.NewReplacer(pairs...)
}

// Redact returns text with every registered secret replaced by ***.
func (m *Mask) Redact(text string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.replacer == nil {
		return text
	}
	return m.replacer.Replace(text)
}
