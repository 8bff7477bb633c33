package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// missingSpace matches "key:value", which YAML reads as one word.
var missingSpace = regexp.MustCompile(`^([A-Za-z][\w-]*)[:\x{ff1a}]\S`)

var secretKeys = []string{"password", "sudopassword", "passphrase", "privatekey"}

// unknown reports a key that its mapping cannot have. It is an error where
// ignoring the key would build another cluster than the writer meant.
func (d *decoder) unknown(before []pair, p pair, inBraces bool, at place) {
	name, known := p.key.Value, d.table.keys[at.pattern]
	path := child(at.path, name)
	if m := missingSpace.FindStringSubmatch(name); m != nil {
		d.errorAt(p.key.Line, child(at.path, m[1]), "a space is missing after the colon; write \"%s: VALUE\"", m[1])
		return
	}
	if inBraces && isNull(p.value) && len(before) > 0 {
		// The word is not shown: it may be the end of a password.
		last := before[len(before)-1].key.Value
		if slices.Contains(secretKeys, fold(last)) || slices.Contains(known, last) {
			d.errorAt(p.key.Line, child(at.path, last), "inside { }, a comma ends the value, and what follows it is not key: value; put the whole value in quotes")
			return
		}
		if !d.sound(at.path) {
			return
		}
	}
	holdsAnchor := at.path == "" && (p.value.Anchor != "" || strings.HasPrefix(name, "x-"))
	if len(d.errors) >= maxProblems || !d.first(p, path, map[string]bool{}) {
		return
	}
	report := d.errorf
	if isEmpty(p.value) {
		report = d.warnf
	}
	near, home := Nearest(name, known), d.table.home(name, at.pattern)
	switch {
	case holdsAnchor && near == "":
	case home != "" && near == "" && d.skip(home):
	case near != "" && d.skip(child(at.pattern, near)):
	case near != "":
		report(path, "unknown key; did you mean %s?", near)
	case home != "":
		report(path, "%s", belongs(home))
	default:
		d.warnf(path, "unknown key; it is ignored")
	}
}

// strayInDictionary reports a field that slipped into a map of the user's own keys.
func (d *decoder) strayInDictionary(p pair, element reflect.Type, at place) bool {
	wrongShape := p.value.Kind == yaml.MappingNode
	if element.Kind() == reflect.Struct {
		wrongShape = !wrongShape
	}
	if !wrongShape || isEmpty(p.value) {
		return false
	}
	home := d.table.home(p.key.Value, at.pattern)
	if home != "" {
		d.errorf(child(at.path, p.key.Value), "%s", belongs(home))
	}
	return home != ""
}

func belongs(home string) string {
	dot := strings.LastIndexByte(home, '.')
	if dot < 0 {
		return home + " belongs at the top level; remove its indentation"
	}
	return home[dot+1:] + " belongs under " + strings.ReplaceAll(home[:dot], "*", "NAME") + "; move it there, or check its indentation"
}

// home returns the path of a real key of this name that a slip could have put
// into section: one nearby, or the only one that there is.
func (t *table) home(name, section string) string {
	places := t.places[strings.ToLower(name)]
	if len(places) == 0 {
		return ""
	}
	steps := func(path string) int { return treeDistance(section, parent(path)) }
	best := slices.MinFunc(places, func(a, b string) int { return steps(a) - steps(b) })
	if len(places) > 1 && steps(best) > 2 {
		return ""
	}
	return best
}

func treeDistance(a, b string) int {
	isDot := func(r rune) bool { return r == '.' }
	as, bs := strings.FieldsFunc(a, isDot), strings.FieldsFunc(b, isDot)
	for len(as) > 0 && len(bs) > 0 && as[0] == bs[0] {
		as, bs = as[1:], bs[1:]
	}
	return len(as) + len(bs)
}

// fold drops letter case and everything but letters and digits.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, word)
}

// Nearest returns the candidate that word is a likely misspelling of, or "".
func Nearest(word string, candidates []string) string {
	word = fold(word)
	best, least := "", 3
	for _, candidate := range candidates {
		folded := fold(candidate)
		allowed := 1
		if len(folded) > 6 {
			allowed = 2
		}
		if max(len(word)-len(folded), len(folded)-len(word)) > allowed {
			continue
		}
		if n := editDistance(word, folded); n <= allowed && n < least {
			best, least = candidate, n
		}
	}
	return best
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], 1+cost[i-2][j-2])
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
