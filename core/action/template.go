package action

import (
	"bytes"
	"context"
	"io/fs"
	"text/template"

	"github.com/kubekeel/kubekeel/runtime"
)

// Template renders a template on the workstation and copies the result to the
// host. Its other fields are those of [Copy].
type Template struct {
	Template *template.Template
	Data     any
	Dest     string
	Mode     fs.FileMode
	Owner    string
	Scope    string
	Secret   bool
	Validate string
}

// Plan implements [Action].
func (t Template) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	return t.Copy().Plan(ctx, h)
}

// Render returns the text. An error is permanent.
func (t Template) Render() ([]byte, error) {
	var b bytes.Buffer
	err := t.Template.Execute(&b, t.Data)
	return b.Bytes(), Permanent(err)
}

// Copy returns the same work as a [Copy], for use in [Copies].
func (t Template) Copy() Copy {
	source := func() (Content, error) {
		text, err := t.Render()
		if err != nil {
			return Content{}, err
		}
		return Bytes(text)()
	}
	return Copy{Source: source, Dest: t.Dest, Mode: t.Mode, Owner: t.Owner, Scope: t.Scope, Secret: t.Secret, Validate: t.Validate}
}
