package secret

import (
	"slices"
	"strings"
	"sync"
)

// Mask removes known secrets from text that came from elsewhere, such as a
// command's output. The zero Mask is ready, and safe for concurrent use.
type Mask struct {
	mu     sync.RWMutex
	pieces map[string]bool
	// lengths lists, the shortest first, those of the pieces that have each start.
	lengths map[string][]int
	// starts lists the same for the starts that have each first byte.
	starts [256][]int
}

const (
	// minLine keeps a short line of a long secret, such as "}", from blanking
	// unrelated text.
	minLine = 8
	// startSize is how much of a piece is looked up before all of it is.
	startSize = 8
)

// Add registers secrets. Its cost does not grow with those that the Mask has.
func (m *Mask) Add(values ...Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, v := range values {
		if v.IsZero() {
			continue
		}
		m.add(v.Reveal())
		// A diff puts a prefix before each line, so lines are masked singly too.
		for line := range strings.Lines(v.Reveal()) {
			if line = strings.TrimSpace(line); len(line) >= minLine {
				m.add(line)
			}
		}
	}
}

func (m *Mask) add(piece string) {
	if m.pieces == nil {
		m.pieces, m.lengths = map[string]bool{}, map[string][]int{}
	}
	start := piece[:min(len(piece), startSize)]
	m.pieces[piece] = true
	m.lengths[start], m.starts[start[0]] = including(m.lengths[start], len(piece)), including(m.starts[start[0]], len(start))
}

func including(sorted []int, n int) []int {
	if i, found := slices.BinarySearch(sorted, n); !found {
		return slices.Insert(sorted, i, n)
	}
	return sorted
}

// Redact returns text with every registered secret replaced by ***.
func (m *Mask) Redact(text string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var b strings.Builder
	var copied int
	for i := 0; i < len(text) && m.pieces != nil; i++ {
		if n := m.longestAt(text[i:]); n > 0 {
			b.WriteString(text[copied:i] + hidden)
			copied, i = i+n, i+n-1
		}
	}
	if copied == 0 {
		return text
	}
	return b.String() + text[copied:]
}

// longestAt prefers the longest, so that a secret that contains another goes whole.
func (m *Mask) longestAt(text string) int {
	for _, size := range slices.Backward(m.starts[text[0]]) {
		for _, n := range slices.Backward(m.lengths[text[:min(size, len(text))]]) {
			if n <= len(text) && m.pieces[text[:n]] {
				return n
			}
		}
	}
	return 0
}

// RedactCut is Redact for a text whose middle is missing. It also removes the
// start of a secret from the end of head, and the end of one from the start of tail.
func (m *Mask) RedactCut(head, tail string) string {
	head, tail = m.Redact(head), m.Redact(tail)
	m.mu.RLock()
	defer m.mu.RUnlock()
	var before, after int
	for piece := range m.pieces {
		for n := min(len(piece)-1, len(head)); n > before; n-- {
			if strings.HasSuffix(head, piece[:n]) {
				before = n
			}
		}
		for n := min(len(piece)-1, len(tail)); n > after; n-- {
			if strings.HasPrefix(tail, piece[len(piece)-n:]) {
				after = n
			}
		}
	}
	return head[:len(head)-before] + tail[after:]
}
