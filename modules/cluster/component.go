package cluster

import (
	"strings"
	"text/template"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Customize returns a component's manifest with this cluster's images, and with
// what patch renders to laid over it. It leaves out the objects that omit, if set, matches.
func (s *State) Customize(c artifact.Component, patch *template.Template, data any, omit func(manifest.Object) bool) (action.Copy, error) {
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
	objects.SetImages(c.Images, s.Registry.Rename)
	text, err = objects.Text()
	file.Source = action.Bytes(text)
	return file, err
}

// NetworkName is the plugin and, after a slash, Flannel's back end.
func (s *State) NetworkName() string {
	if s.Network.Plugin == config.PluginFlannel {
		return "flannel/" + s.Network.Flannel.BackendMode
	}
	return string(s.Network.Plugin)
}

// refuseNewNetwork keeps running pods from being cut off from new ones.
func (s *State) refuseNewNetwork(r Record) error {
	if s.Live == nil || r.Network == "" || r.Network == s.NetworkName() {
		return nil
	}
	setting := "network.plugin"
	plugin, backend, _ := strings.Cut(r.Network, "/")
	live, wanted := plugin, string(s.Network.Plugin)
	if live == wanted {
		setting, live, wanted = "network.flannel.backendMode", backend, s.Network.Flannel.BackendMode
	}
	return refusal.Input("Put the cluster's value back in the file, or delete the cluster and create it again.",
		"%s cannot change on a live cluster: it has %s, and the file says %s", setting, live, wanted)
}

func (s *State) volumes() string {
	if s.Storage.Local {
		return s.Storage.OpenEBS.BasePath
	}
	return ""
}

// RecordVolumes notes on a host that its cluster has local volumes, and where.
func (s *State) RecordVolumes() action.Action {
	return s.Amend("the cluster has local volumes", func(r *Record) { r.Volumes = s.volumes() })
}
