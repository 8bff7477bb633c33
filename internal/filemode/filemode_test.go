package filemode

import (
	"io/fs"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestEveryModeGoesThereAndBack(t *testing.T) {
	for unix := range uint32(0o10000) {
		expect.Equal(t, Unix(WithFlags(fs.FileMode(unix))), unix)
	}
	expect.Equal(t, WithFlags(0o4755), fs.ModeSetuid|0o755)
	expect.Equal(t, WithFlags(fs.ModeDir|fs.ModeSetgid|0o1770), fs.ModeSetgid|fs.ModeSticky|0o770)
}
