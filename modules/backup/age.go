package backup

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubekeel/kubekeel/modules/refusal"
)

// Output is where a backup goes. With no Path, none is taken.
type Output struct {
	Path string
	// Recipients, if any, are the only ones who can read it.
	Recipients []age.Recipient
}

// ParseRecipients reads age's public keys.
func ParseRecipients(texts []string) (all []age.Recipient, err error) {
	for _, text := range texts {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(text))) //nolint:staticcheck // Most sites' keys are not post-quantum.
		if err != nil {
			// The text may be a secret key, given by mistake.
			return nil, refusal.Input("Give a public key that begins with age1, as age-keygen -y prints it.", "--encrypt-to has a value that is no recipient of age's")
		}
		all = append(all, parsed...)
	}
	if len(all) > 0 {
		if _, err := age.Encrypt(io.Discard, all...); err != nil {
			return nil, refusal.Input("Give recipients of one kind.", "--encrypt-to: %v", err)
		}
	}
	return all, nil
}

// ReadIdentities reads a file of age's secret keys. With no path, there are none.
func ReadIdentities(path string) ([]age.Identity, error) {
	if path == "" {
		return nil, nil
	}
	const remedy = "Give --identity the file that age-keygen wrote."
	f, err := os.Open(path)
	if err != nil {
		return nil, refusal.Input(remedy, "%v", err)
	}
	defer f.Close()
	identities, err := age.ParseIdentities(transform.NewReader(f, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, refusal.Input(remedy, "%s holds no secret key of age's: %v", path, err)
	}
	return identities, nil
}

// encrypt has fill write to w, and returns what opens that again: a key that is never stored, for reading it back.
func encrypt(w io.Writer, recipients []age.Recipient, fill func(io.Writer) error) ([]age.Identity, error) {
	if len(recipients) == 0 {
		return nil, fill(w)
	}
	identity, own, err := keyLike(recipients[0])
	if err != nil {
		return nil, err
	}
	sealed, err := age.Encrypt(w, append([]age.Recipient{own}, recipients...)...)
	if err != nil {
		return nil, err
	}
	if err := fill(sealed); err != nil {
		return nil, err
	}
	return []age.Identity{identity}, sealed.Close()
}

// keyLike is needed because age does not mix post-quantum recipients with others.
func keyLike(other age.Recipient) (age.Identity, age.Recipient, error) {
	if _, isHybrid := other.(*age.HybridRecipient); isHybrid {
		key, err := age.GenerateHybridIdentity()
		if err != nil {
			return nil, nil, err
		}
		return key, key.Recipient(), nil
	}
	key, err := age.GenerateX25519Identity() //nolint:staticcheck // Neither is the other recipient post-quantum.
	if err != nil {
		return nil, nil, err
	}
	return key, key.Recipient(), nil
}

const ageHeader = "age-encryption.org/"

var errEncrypted = errors.New("it is encrypted")

// decrypted passes a plain backup through.
func decrypted(f io.Reader, identities []age.Identity) (io.Reader, error) {
	r := bufio.NewReader(f)
	if head, _ := r.Peek(len(ageHeader)); string(head) != ageHeader {
		return r, nil
	}
	if len(identities) == 0 {
		return nil, errEncrypted
	}
	return age.Decrypt(r, identities...)
}
