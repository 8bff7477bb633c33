package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Patch lays each object of a patch over the one of the same kind and name.
// Mappings are merged key by key, and lists of named items, such as containers
// and env, name by name. Anything else replaces what was there.
func (m Objects) Patch(patch []byte) error {
	changes, err := Parse(patch)
	if err != nil {
		return err
	}
	for _, change := range changes {
		i := slices.IndexFunc(m, func(o Object) bool { return o.ID() == change.ID() })
		if i < 0 {
			return fmt.Errorf("it has no %s", change.ID())
		}
		merge(m[i].node, change.node)
	}
	return nil
}

func merge(base, over *yaml.Node) {
	switch {
	case base.Kind == yaml.MappingNode && over.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(over.Content, 2) {
			if old := Field(base, pair[0].Value); old != nil {
				merge(old, pair[1])
			} else {
				base.Content = append(base.Content, pair...)
			}
		}
	case base.Kind == yaml.SequenceNode && len(over.Content) > 0 && name(over.Content[0]) != "":
		for _, item := range over.Content {
			if i := slices.IndexFunc(base.Content, func(old *yaml.Node) bool { return name(old) == name(item) }); i >= 0 {
				merge(base.Content[i], item)
			} else {
				base.Content = append(base.Content, item)
			}
		}
	default:
		*base = *over
	}
}

func name(n *yaml.Node) string {
	if value := Field(n, "name"); value != nil {
		return value.Value
	}
	return ""
}

// DefaultNamespace gives a namespace to the objects that name none. kubectl takes
// it off those that can have none; its --namespace would refuse those that name another.
func (m Objects) DefaultNamespace(namespace string) {
	for i, o := range m {
		if o.Namespace != "" {
			continue
		}
		metadata := mapping("namespace", scalar(namespace))
		if old := Field(o.node, "metadata"); old != nil && old.Kind == yaml.AliasNode {
			metadata.Content = append(metadata.Content, mapping("<<", new(*old)).Content...)
		}
		merge(o.node, mapping("metadata", metadata))
		m[i].Namespace = namespace
	}
}

// embeddedImage finds the image of a pod that a ConfigMap holds as text.
var embeddedImage = regexp.MustCompile(`(?m)^([ -]+image: +)["']?([\w./:@-]+)["']?$`)

// SetImages gives each container the image, among pinned, of the repository
// that it names, and passes every image through rename.
func (m Objects) SetImages(pinned []string, rename func(string) string) {
	choose := func(image string) string {
		if i := IndexRepository(pinned, image); i >= 0 {
			image = pinned[i]
		}
		return rename(image)
	}
	for _, o := range m {
		if data := Field(o.node, "data"); o.Kind == "ConfigMap" && data != nil {
			for _, text := range data.Content {
				text.Value = embeddedImage.ReplaceAllStringFunc(text.Value, func(line string) string {
					parts := embeddedImage.FindStringSubmatch(line)
					return parts[1] + choose(parts[2])
				})
			}
		}
		pod := Field(Field(Field(o.node, "spec"), "template"), "spec")
		for _, containers := range []*yaml.Node{Field(pod, "initContainers"), Field(pod, "containers")} {
			for i := 0; containers != nil && i < len(containers.Content); i++ {
				if image := Field(containers.Content[i], "image"); image != nil {
					*image = *scalar(choose(image.Value))
				}
			}
		}
	}
}

// IndexRepository returns the place among images of another version of image,
// or -1. Makers move between registries, so the registry is not compared.
func IndexRepository(images []string, image string) int {
	return slices.IndexFunc(images, func(other string) bool { return repositoryName(other) == repositoryName(image) })
}

func repositoryName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	image, _, _ = strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":")
	return image
}
