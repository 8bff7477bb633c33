package supply

import (
	"text/template"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// Customize returns a component's manifest with this cluster's images, and with
// what patch renders to laid over it. It leaves out the objects that omit, if set, matches.
func (s *Stock) Customize(c artifact.Component, patch *template.Template, data any, omit func(manifest.Object) bool) (action.Copy, error) {
	file := kube.Manifest(c.Source.Name+".yaml", patch, data)
	changes, err := file.Source.ReadAll()
	if err != nil {
		return file, err
	}
	text, err := s.Source(c.Source).ReadAll()
	if err != nil {
		return file, err
	}
	objects, err := manifest.Parse(text)
	if err == nil {
		err = objects.Patch(changes)
	}
	if err != nil {
		return file, refusal.Input("Export the artifact again with kk's own choice of version.", "kk cannot set up %s: %v", c.Source, err)
	}
	if omit != nil {
		_, objects = objects.Split(omit)
	}
	objects.SetImages(c.Images, s.want.Registry.Rename)
	text, err = objects.Text()
	file.Source = action.Bytes(text)
	return file, err
}
