package kube

import (
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestOnlyContentMakesADiff(t *testing.T) {
	const live = `{"kind":"A","metadata":{"name":"a","resourceVersion":"1"},"spec":{"b":[{"y":1,"x":2}],"a":"text"},"status":{"ready":1}}`
	for applied, want := range map[string]string{
		`{"kind":"A","metadata":{"name":"a","resourceVersion":"2"},"spec":{"a":"text","b":[{"x":2,"y":1}]}}`: "",
		`{"kind":"A","metadata":{"name":"a"},"spec":{"a":"text","b":[{"x":3,"y":1}]}}`:                       "+    - x: 3",
	} {
		diff, err := objectDiff([]byte(live), []byte(applied), false)
		expect.NoError(t, err)
		expect.Equal(t, diff == "", want == "")
		expect.Contains(t, diff, want)
	}
}
