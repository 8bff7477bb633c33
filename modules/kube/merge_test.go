package kube

import (
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestMerge(t *testing.T) {
	for name, tc := range map[string]struct{ base, over, want string }{
		"mappings merge":   {"a:\n  x: 1\n  z: 2\n", "a:\n  z: 3\nb: 4", "a:\n  x: 1\n  z: 3\nb: 4\n"},
		"lists replace":    {"a: [1, 2]\n", "a: [3]", "a: [3]\n"},
		"null removes":     {"a: 1\nb: 2\n", "a: null\nc: null", "b: 2\n"},
		"text stays text":  {"a: 1\n", `a: "no"`, "a: \"no\"\n"},
		"an empty base":    {"", "a: 1", "a: 1\n"},
		"the kinds differ": {"a: 1\n", "a:\n  b: 2", "a:\n  b: 2\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var over yaml.Node
			expect.NoError(t, yaml.Unmarshal([]byte(tc.over), &over))
			got, err := Merge([]byte(tc.base), over.Content[0])
			expect.NoError(t, err)
			expect.Equal(t, string(got), tc.want)
		})
	}
}
