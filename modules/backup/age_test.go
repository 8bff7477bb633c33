package backup

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/kubekeel/kubekeel/test/expect"
)

var newClassic = age.GenerateX25519Identity //nolint:staticcheck // Most sites have such keys.

func TestAnEncryptedBackup(t *testing.T) {
	plain, err := os.ReadFile("testdata/format1.tar.gz")
	expect.NoError(t, err)
	classic, _ := newClassic()
	hybrid, _ := age.GenerateHybridIdentity()
	stranger, _ := newClassic()
	for public, private := range map[string]string{classic.Recipient().String(): classic.String(), hybrid.Recipient().String(): hybrid.String()} {
		recipients, err := ParseRecipients([]string{public})
		expect.NoError(t, err)
		path := filepath.Join(t.TempDir(), "backup")
		expect.NoError(t, write(Output{path, recipients}, func(w io.Writer) error {
			_, err := w.Write(plain)
			return err
		}))
		identities, err := ReadIdentities(stored(t, []byte("\ufeff# saved on Windows\r\n"+private+"\r\n")))
		expect.NoError(t, err)
		f, err := Open(path, identities...)
		expect.NoError(t, err)
		expect.Equal(t, f.Cluster, "sample")
		snapshot, err := f.snapshot()
		expect.NoError(t, err)
		expect.NoError(t, snapshot.Close())

		_, err = Open(path)
		expect.Error(t, err, "is encrypted", "--identity")
		_, err = Open(path, stranger)
		expect.Error(t, err, "is encrypted", "--identity")
		expect.Error(t, CheckOutput(path, "sample"), "is encrypted")

		sealed, err := os.ReadFile(path)
		expect.NoError(t, err)
		expect.Equal(t, bytes.Contains(sealed, plain[:32]), false)
		_, err = Open(stored(t, sealed[:len(sealed)-1]), identities...)
		expect.Error(t, err, "cannot use the backup")
	}
	_, err = Open("testdata/format1.tar.gz", stranger)
	expect.NoError(t, err)
}

func TestBadRecipients(t *testing.T) {
	classic, _ := newClassic()
	hybrid, _ := age.GenerateHybridIdentity()
	for _, text := range []string{"", "age1", classic.String()} {
		_, err := ParseRecipients([]string{text})
		expect.Error(t, err, "begins with age1")
		expect.Lacks(t, err.Error(), "SECRET")
	}
	_, err := ParseRecipients([]string{classic.Recipient().String(), hybrid.Recipient().String()})
	expect.Error(t, err, "of one kind")
}
