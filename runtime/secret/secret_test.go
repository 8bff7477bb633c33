package secret_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

func TestValueNeverPrints(t *testing.T) {
	v := secret.New("hunter2")
	holder := struct{ Open, hidden secret.Value }{v, v}
	encoded, err := json.Marshal(holder)
	if err != nil {
		t.Fatal(err)
	}
	printed := string(encoded)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		printed += fmt.Sprintf(verb+verb, v, holder)
	}
	if strings.Contains(printed, "hunter2") || v.Reveal() != "hunter2" {
		t.Errorf("printed %s, revealed %q", printed, v.Reveal())
	}
}

func TestMask(t *testing.T) {
	var m secret.Mask
	m.Add(secret.New("abc"), secret.New("abcdef"), secret.Value{}, secret.New("first line\n}\nsecond line\n"))
	got := m.Redact("abcdef abc {}\n+first line\n+second line\n")
	if want := "*** *** {}\n+***\n+***\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
