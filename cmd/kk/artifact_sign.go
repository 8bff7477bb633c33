package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"aead.dev/minisign"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// signer returns what signs an index with the key in a file, or nil for no file.
func (a *app) signer(path string) (func(index []byte) []byte, error) {
	if path == "" {
		return nil, nil
	}
	key, err := a.readSigningKey(path)
	if err != nil {
		return nil, fmt.Errorf("--sign-key: %w\n  Give the secret key that minisign -G wrote, and any password in KK_SIGN_PASSWORD.", err)
	}
	return func(index []byte) []byte {
		r := minisign.NewReader(bytes.NewReader(index))
		_, _ = io.Copy(io.Discard, r) // it only hashes memory
		// The usual comment holds the time, which would make each export differ.
		return r.SignWithComments(key, "file:kubekeel.json", "signature of a KubeKeel artifact")
	}, nil
}

func (a *app) readSigningKey(path string) (key minisign.PrivateKey, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	if !minisign.IsEncrypted(text) {
		err = key.UnmarshalText(text)
		return key, err
	}
	typed, set := os.LookupEnv("KK_SIGN_PASSWORD")
	password := secret.New(typed)
	if !set {
		ask := a.passphrasePrompt(plainView(nil))
		if ask == nil {
			return key, errors.New("the key has a password, and there is no terminal to ask on")
		}
		if password, err = ask(path); err != nil {
			return key, err
		}
	}
	return minisign.DecryptKey(password.Reveal(), text)
}
