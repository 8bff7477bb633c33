package export

import (
	"slices"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

// An artifact of the first release has no registry, and must still verify.
func TestTheRelaysRegistryIsExportedButNotNeeded(t *testing.T) {
	for sections, want := range map[string]int{"": 0, "distribution: relay": 1} {
		p, err := Wish{Cluster: golden.Cluster(t, sections)}.Plan(func(string) {})
		expect.NoError(t, err)
		expect.Equal(t, len(p.Optional), want)
		expect.Equal(t, slices.Contains(p.Items, RegistryProgram(p.Versions[0], "amd64")), want == 1)
	}
}
