package pipelinefile

import (
	"encoding/base64"
	"encoding/json"
	"iter"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// minMasked keeps a letter that a template has cut from a secret from blanking that letter in all output.
const minMasked = 4

// hide masks a secret, also as a command on a host would most likely spell it.
func (r *run) hide(text string) {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(text)
	for _, form := range []string{
		text, base64.StdEncoding.EncodeToString([]byte(text)), url.QueryEscape(text),
		inner(strconv.Quote(text)), inner(string(asJSON)), strings.ReplaceAll(text, "'", `'\''`), strings.ReplaceAll(text, "'", "''"),
	} {
		r.mask(form)
	}
}

func (r *run) mask(text string) {
	if text != "" {
		r.secrets.Add(secret.New(text))
		r.runtime.Secrets().Add(secret.New(text))
		r.hasSecrets.Store(true)
	}
}

// HasSecret reports whether text holds one of the file's secrets, or something that a template has made of one.
func (s *Scope) HasSecret(text string) bool {
	return s.run.secrets.Redact(text) != text || slices.ContainsFunc(s.pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

// IsSecret reports whether a text that the task has rendered must show in no diff.
func (s *Scope) IsSecret(text string) bool { return s.isSecret || s.HasSecret(text) }

// shown is a message without the pieces that the mask does not know.
func (s *Scope) shown(message string) string {
	message = s.run.secrets.Redact(message)
	for _, piece := range s.pieces {
		message = strings.ReplaceAll(message, piece, secret.New(piece).String())
	}
	return message
}

// follow makes a secret of what a function has made from one. What it merely picked from its arguments stays as it was.
func (s *Scope) follow(arguments []reflect.Value, result reflect.Value) {
	if !s.run.hasSecrets.Load() {
		return
	}
	given, isTainted := map[string]bool{}, false
	for _, argument := range arguments {
		for text := range textsIn(argument) {
			given[text], isTainted = true, isTainted || s.HasSecret(text)
		}
	}
	if !isTainted {
		return
	}
	for text := range textsIn(result) {
		if given[text] || strings.TrimSpace(text) == "" {
			continue
		}
		if s.isSecret = true; len(text) >= minMasked {
			s.run.mask(text)
		} else if !slices.Contains(s.pieces, text) {
			s.pieces = append(s.pieces, text)
		}
	}
}

// textsIn yields the texts of a template's value, keys among them.
func textsIn(v reflect.Value) iter.Seq[string] {
	return func(yield func(string) bool) { walkTexts(v, yield) }
}

func walkTexts(v reflect.Value, yield func(string) bool) bool {
	if v.IsValid() && v.CanInterface() {
		// A template can hand on its whole dot.
		if d, isDot := v.Interface().(*data); isDot {
			return walkTexts(reflect.ValueOf([]any{d.Vars, d.Item}), yield)
		}
	}
	switch v.Kind() { //nolint:exhaustive // the others hold no text
	case reflect.String:
		return yield(v.String())
	case reflect.Interface:
		return walkTexts(v.Elem(), yield)
	case reflect.Slice, reflect.Map:
		for key, item := range v.Seq2() {
			if !walkTexts(key, yield) || !walkTexts(item, yield) {
				return false
			}
		}
	}
	return true
}
