package export

import (
	"errors"
	"os"
	"slices"

	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// unforeseen returns the images that a component's manifest runs and that kk does
// not know of, as a version from a Manifest may. Other items have none.
func (r renderer) unforeseen(item artifact.Item) ([]mention, error) {
	var v artifact.Versions
	components := []artifact.Component{
		v.NetworkComponent(config.Network{Plugin: config.PluginCalico, Calico: config.Calico{Typha: config.CalicoTypha{Enabled: true}}}),
		v.NetworkComponent(config.Network{Plugin: config.PluginFlannel}),
		v.StorageComponent(),
	}
	i := slices.IndexFunc(components, func(c artifact.Component) bool { return c.Source.Kind == item.Kind && c.Source.Name == item.Name })
	if i < 0 {
		return nil, nil
	}
	path, err := r.path(item)
	if errors.Is(err, errUnavailable) {
		return nil, nil
	}
	var text []byte
	if err == nil {
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	images, err := mentionsIn(text)
	return slices.DeleteFunc(images, func(m mention) bool { return m.guessed || manifest.IndexRepository(components[i].Images, m.image) >= 0 }), err
}
