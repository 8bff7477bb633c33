package action

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/internal/ospackage"
	"github.com/kubekeel/kubekeel/runtime"
)

// Package installs packages from the host's own repositories, with apt, dnf, yum or zypper.
// It upgrades none that is there. Give its task an Exclusive where modules overlap.
type Package struct {
	// Names are as the host's package manager takes them.
	Names []string
	// Absent removes them instead, with whatever needs them.
	Absent bool
}

// Plan implements [Action].
func (p Package) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	for _, name := range p.Names {
		if !ospackage.IsName(name) {
			return Plan{}, Permanent(fmt.Errorf("%q is not the name of one package", name))
		}
	}
	if len(p.Names) == 0 {
		return Plan{}, nil
	}
	m := ospackage.Of(h.Facts)
	verb, look, change := "install ", m.Missing, m.Install
	if p.Absent {
		verb, look, change = "remove ", m.Installed, m.Remove
	}
	names, err := look(ctx, h, p.Names)
	if err != nil || len(names) == 0 {
		return Plan{}, err
	}
	return Change(verb+strings.Join(names, "\n"+verb)+"\n", func(ctx context.Context) error { return change(ctx, h, names) }), nil
}
