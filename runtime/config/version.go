package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a release number such as v1.34.3. It can be compared with ==.
type Version struct {
	major, minor, patch int
}

var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,6})\.(\d{1,6})\.(\d{1,6})$`)

// ParseVersion reads X.Y.Z, with or without a leading v.
func ParseVersion(text string) (Version, error) {
	m := versionPattern.FindStringSubmatch(text)
	if m == nil {
		return Version{}, fmt.Errorf("%q is not a version; write all three numbers, as in %s", text, DefaultKubernetesVersion)
	}
	var n [3]int
	for i := range n {
		n[i], _ = strconv.Atoi(m[i+1]) // the pattern allows only short numbers
	}
	return Version{n[0], n[1], n[2]}, nil
}

// Major returns the 1 of v1.34.3.
func (v Version) Major() int { return v.major }

// Minor returns the 34 of v1.34.3.
func (v Version) Minor() int { return v.minor }

// Patch returns the 3 of v1.34.3.
func (v Version) Patch() int { return v.patch }

// Compare returns -1, 0 or 1 as v is older than, the same as or newer than other.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.major, other.major), cmp.Compare(v.minor, other.minor), cmp.Compare(v.patch, other.patch))
}

// String returns the version with a leading v.
func (v Version) String() string { return fmt.Sprintf("v%d.%d.%d", v.major, v.minor, v.patch) }
