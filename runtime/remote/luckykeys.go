package remote

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// luckyKeys remembers which key let kk in where that took several connections: OpenSSH 10
// locks out a workstation that keeps failing. The file is only a hint, so its errors are none.
type luckyKeys struct {
	path    string
	writing sync.Mutex
}

func loginName(h hop) string { return h.user + "@" + h.keyName() }

// first moves that key to the front.
func (k *luckyKeys) first(h hop, keys []ssh.Signer) []ssh.Signer {
	text, _ := os.ReadFile(k.path)
	i := slices.IndexFunc(keys, func(key ssh.Signer) bool { return strings.Contains("\n"+string(text), "\n"+luckyLine(h, key)) })
	if i < 0 {
		return keys
	}
	return slices.Concat(keys[i:i+1], keys[:i], keys[i+1:])
}

func luckyLine(h hop, key ssh.Signer) string {
	return loginName(h) + " " + ssh.FingerprintSHA256(key.PublicKey()) + "\n"
}

func (k *luckyKeys) note(h hop, key ssh.Signer) {
	k.writing.Lock()
	defer k.writing.Unlock()
	text, _ := os.ReadFile(k.path)
	others := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(old string) bool { return strings.HasPrefix(old, loginName(h)+" ") })
	_ = os.WriteFile(k.path, []byte(strings.Join(others, "")+luckyLine(h, key)), 0o600)
}

// outOfDate describes the certificates among keys that no host can take now.
func outOfDate(keys []ssh.Signer, now time.Time) (notes []string) {
	at := func(seconds uint64) string { return time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339) }
	for _, key := range keys {
		switch cert, ok := key.PublicKey().(*ssh.Certificate); {
		case !ok:
		case cert.ValidBefore <= uint64(now.Unix()):
			notes = append(notes, fmt.Sprintf("the certificate %q (it expired at %s: have it renewed)", cert.KeyId, at(cert.ValidBefore)))
		case cert.ValidAfter > uint64(now.Unix()):
			notes = append(notes, fmt.Sprintf("the certificate %q (it is valid only from %s: check the clocks)", cert.KeyId, at(cert.ValidAfter)))
		}
	}
	return notes
}
