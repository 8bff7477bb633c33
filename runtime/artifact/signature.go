package artifact

import (
	"fmt"
	"slices"

	"aead.dev/minisign"
)

// VerifySignatures demands that each artifact's index is signed by one of the
// minisign public keys, given as the text of their files. The index holds the
// digests that [Bundle.Verify] checks, so the two together cover the contents.
func (b *Bundle) VerifySignatures(publicKeys ...string) error {
	keys := make([]minisign.PublicKey, len(publicKeys))
	for i, text := range publicKeys {
		if err := keys[i].UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("not a minisign public key: %w", err)
		}
	}
	for i, v := range b.volumes {
		if bad := v.checkSignature(keys); bad != nil {
			return bad.in(b.paths[i])
		}
	}
	return nil
}

func (v volume) checkSignature(keys []minisign.PublicKey) *Error {
	const remedy = "Do not install it. Get a signed copy from its maker, and check that the key is theirs."
	var signature minisign.Signature
	switch {
	case v.signature == nil:
		return &Error{Cause: "it has no signature", Remedy: "Export it with --sign-key, or get a signed copy from its maker."}
	case signature.UnmarshalText(v.signature) != nil:
		return &Error{Cause: "its signature is unreadable", Remedy: remedy}
	case !slices.ContainsFunc(keys, func(k minisign.PublicKey) bool { return k.ID() == signature.KeyID }):
		return &Error{Cause: fmt.Sprintf("its signature is by another key, %016X", signature.KeyID), Remedy: remedy}
	case !slices.ContainsFunc(keys, func(k minisign.PublicKey) bool { return minisign.Verify(k, v.text, v.signature) }):
		return &Error{Cause: "its signature does not match its index, so it was altered after signing", Remedy: remedy}
	}
	return nil
}

// Signers returns, for each artifact, the ID of the key that it claims to be
// signed by, or "". It checks nothing.
func (b *Bundle) Signers() []string {
	ids := make([]string, len(b.volumes))
	for i, v := range b.volumes {
		var signature minisign.Signature
		if signature.UnmarshalText(v.signature) == nil {
			ids[i] = fmt.Sprintf("%016X", signature.KeyID)
		}
	}
	return ids
}
