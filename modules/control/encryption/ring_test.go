package encryption

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

// TestEveryServerCanAlwaysRead cuts runs off at any point, and lets the next have another aim.
func TestEveryServerCanAlwaysRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		first := beginning(newKey(plain))
		all, stored := rings{first, first, first}, []key{plain}
		run := func(target key, steps int) {
			for i, next := range []step{learn, use, forget} {
				if i == 2 {
					if stored = []key{target}; target == plain {
						return
					}
				}
				for _, server := range random.Perm(len(all)) {
					if steps--; steps < 0 {
						return
					}
					wanted, err := next(all[server], all, target)
					expect.NoError(t, err)
					all[server], err = parse(wanted.text())
					expect.NoError(t, err)
					stored = append(stored, all[server].keys[0])
					for _, k := range stored {
						expect.Equal(t, all.all(func(r ring) bool { return slices.Contains(r.keys, k) }), true)
					}
				}
			}
		}
		for range 6 {
			target := []key{plain, all.newest(), newKey(all.newest())}[random.IntN(3)]
			run(target, random.IntN(10))
		}
		run(all.newest(), 9)
		expect.Equal(t, all.areSettled(all.newest()), true)
	}
}

func TestNoStepGoesAhead(t *testing.T) {
	old := newKey(plain)
	next := newKey(old)
	all := rings{settled(old).reading(next), settled(old)}
	_, err := use(all[0], all, next)
	expect.Error(t, err, "has not run on every control plane")
	all = rings{settled(old).writing(next), settled(old).reading(next)}
	_, err = forget(all[0], all, next)
	expect.Error(t, err, "has not run on every control plane")
}

func TestAnEditedFileIsNotKKs(t *testing.T) {
	text := Beginning()
	expect.Equal(t, IsOwn(text), true)
	expect.Equal(t, IsOwn(bytes.Replace(text, []byte("[secrets]"), []byte("[secrets, configmaps]"), 1)), false)
	expect.Equal(t, IsOwn(text[:len(text)-9]), false)
}
