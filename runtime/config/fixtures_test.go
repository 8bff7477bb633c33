package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	head = "apiVersion: kubekey.kubesphere.io/v1alpha2\nkind: Cluster\nmetadata: {name: test}\nspec:\n"

	threeHosts = `  hosts:
  - {name: n1, address: 203.0.113.11}
  - {name: n2, address: 203.0.113.12}
  - {name: n3, address: 203.0.113.13}
`
	roles = "  roleGroups: {etcd: [n1], master: [n1], worker: [n2, n3]}\n"
	// base is nine lines long.
	base = head + threeHosts + roles
)

// with returns the base file with more sections of spec, from line 10 on.
func with(sections ...string) string { return base + "  " + strings.Join(sections, "\n  ") + "\n" }

// oneHost returns a file whose only host, on line 6, has these keys too.
func oneHost(keys string) string {
	return head + "  hosts:\n  - {name: n1, address: 203.0.113.11, " + keys + "}\n  roleGroups: {etcd: n1, master: n1, worker: n1}\n"
}

// groups returns the base file with other role groups, on line 9.
func groups(text string) string { return head + threeHosts + "  roleGroups: {" + text + "}\n" }

func parse(t *testing.T, text string, options config.Options) *config.Cluster {
	t.Helper()
	c, err := config.Parse("f.yaml", []byte(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func problemsOf(t *testing.T, err error) config.Problems {
	t.Helper()
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		t.Fatalf("got error %v, want Problems", err)
	}
	return problems
}

// wantProblems checks that there is one problem for each wanted text, in order.
func wantProblems(t *testing.T, got []config.Problem, want ...string) {
	t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.Contains(got[i].String(), want[i])
	}
	if !ok {
		t.Errorf("got problems:\n%v\nwant:\n%s", config.Problems(got), strings.Join(want, "\n"))
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
