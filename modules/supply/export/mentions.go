package export

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
)

// mention is an image that some manifest names.
type mention struct {
	image string
	// guessed is false for a container's image.
	guessed bool
	// alwaysPulled says that the kubelet will ask a registry even if the node has it.
	alwaysPulled bool
}

const (
	imagePath   = `[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*`
	imageSuffix = `(:\w[\w.-]*(@sha256:[0-9a-f]{64})?|@sha256:[0-9a-f]{64})`
)

var (
	anyImage       = regexp.MustCompile(`^([\w.-]+:\d+/)?` + imagePath + imageSuffix + `?$`)
	versionedImage = regexp.MustCompile(`^([\w.-]+:\d+/)?` + imagePath + imageSuffix + `$`)
	qualifiedImage = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?/` + imagePath + imageSuffix + `$`)
)

// mentionsIn finds the images in YAML documents: those of containers, also in a
// ConfigMap, and those that an operator is told of in a field, flag or variable.
func mentionsIn(text []byte) ([]mention, error) {
	var found mentions
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		found.walk("", &document)
	}
}

type mentions []mention

// walk visits a node that is, or is in a list that is, the value of key.
func (m *mentions) walk(key string, n *yaml.Node) {
	switch kind := field(n, "kind"); {
	case n.Kind == yaml.ScalarNode:
		m.scalar(key, n.Value)
	case n.Kind != yaml.MappingNode:
		for _, child := range n.Content {
			m.walk(key, child)
		}
	case key == "metadata", kind == "CustomResourceDefinition", kind == "Secret":
	default:
		m.mapping(key, n)
	}
}

func (m *mentions) mapping(key string, n *yaml.Node) {
	container := key == "containers" || key == "initContainers"
	for i := 0; i+1 < len(n.Content); i += 2 {
		switch name, value := n.Content[i].Value, n.Content[i+1]; {
		case name == "image" && container && anyImage.MatchString(field(n, name)):
			image, policy := client.ParseName(field(n, name)), field(n, "imagePullPolicy")
			*m = append(*m, mention{image: image.String(), alwaysPulled: policy == "Always" || (policy == "" && image.Tag == "latest")})
		case name == "value":
			m.walk(field(n, "name"), value)
		default:
			m.walk(name, value)
		}
	}
}

func (m *mentions) scalar(key, text string) {
	if strings.Contains(text, "\n") || strings.HasPrefix(text, "{") {
		var inner yaml.Node
		if yaml.Unmarshal([]byte(text), &inner) == nil && len(inner.Content) > 0 && inner.Content[0].Kind != yaml.ScalarNode {
			m.walk("", &inner)
			return
		}
	}
	for _, word := range strings.Fields(text) {
		label := key
		if flag, value, found := strings.Cut(word, "="); found {
			label, word = flag, value
		}
		word = strings.Trim(word, `"',;`)
		if qualifiedImage.MatchString(word) || (versionedImage.MatchString(word) && strings.Contains(strings.ToLower(label), "image")) {
			*m = append(*m, mention{image: client.ParseName(word).String(), guessed: true})
		}
	}
}

// field returns the text under a key of a mapping, or "".
func field(n *yaml.Node, key string) string {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if value := n.Content[i+1]; n.Content[i].Value == key {
			if value.Alias != nil {
				return value.Alias.Value
			}
			return value.Value
		}
	}
	return ""
}
