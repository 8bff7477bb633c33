package planefiles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

func withPolicy(t *testing.T, text string) Set {
	path := filepath.Join(t.TempDir(), "audit.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Read(&config.Cluster{Kubernetes: config.Kubernetes{Audit: config.Toggle{PolicyFile: path}}})
}

func TestOnlyAnEditRestarts(t *testing.T) {
	const clean = "kind: Policy\nrules:\n- level: Metadata\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	expect.NoError(t, err)
	volume := withPolicy(t, clean).Files[0].Volume()
	for _, saved := range []string{"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		expect.Equal(t, withPolicy(t, saved).Files[0].Volume(), volume)
	}
	expect.Equal(t, withPolicy(t, clean+"- level: None\n").Files[0].Volume() == volume, false)
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{"": "is empty", "kind: [": "line 1", "kind: Pod": "where Policy belongs", strings.Repeat("#", maxSize+1): "larger than"} {
		expect.Error(t, withPolicy(t, text).Err, "kubernetes.audit.policyFile", want)
	}
}

func TestTheExampleIsValid(t *testing.T) {
	c, err := config.Load("../../../examples/production/cluster.yaml", config.Options{Strict: true})
	expect.NoError(t, err)
	set := Read(c)
	expect.NoError(t, set.Err)
	expect.Equal(t, len(set.Files), 4)
}
