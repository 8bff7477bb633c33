package adoption

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const apiServer, controllerManager, scheduler = "kube-apiserver", "kube-controller-manager", "kube-scheduler"

// Pod is a static pod, by its first container.
type Pod struct {
	Name, Image string
	Flags       []config.Arg
	Env         []config.EnvVar
	Mounts      []origin.Mount
}

// parsePod returns a zero Pod for a text that holds none.
func parsePod(name string, text []byte) Pod {
	var manifest struct {
		Spec struct {
			Containers []struct {
				Image         string
				Command, Args []string
				Env           []config.EnvVar
				Mounts        []struct {
					Name     string
					Path     string `yaml:"mountPath"`
					ReadOnly bool   `yaml:"readOnly"`
				} `yaml:"volumeMounts"`
			}
			Volumes []struct {
				Name     string
				HostPath struct{ Path, Type string } `yaml:"hostPath"`
			}
		}
	}
	if yaml.Unmarshal(text, &manifest) != nil || len(manifest.Spec.Containers) == 0 {
		return Pod{}
	}
	c := manifest.Spec.Containers[0]
	p := Pod{Name: name, Image: c.Image, Env: c.Env, Flags: parseWords(slices.Concat(c.Command, c.Args))}
	for _, m := range c.Mounts {
		for _, v := range manifest.Spec.Volumes {
			if v.Name == m.Name && v.HostPath.Path != "" {
				p.Mounts = append(p.Mounts, origin.Mount{Component: name, HostPath: v.HostPath.Path, MountPath: m.Path, Type: v.HostPath.Type, ReadOnly: m.ReadOnly})
			}
		}
	}
	return p
}

func podNamed(pods []Pod, name string) Pod {
	if i := slices.IndexFunc(pods, func(p Pod) bool { return p.Name == name }); i >= 0 {
		return pods[i]
	}
	return Pod{}
}

func (p Pod) flag(name string) string { return origin.ValueOf(p.Flags, name) }

// splitImage cuts registry.k8s.io/etcd:3.5.21-0 into registry.k8s.io and 3.5.21-0.
func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	repository, last := path.Split(image)
	_, tag, _ = strings.Cut(last, ":")
	return strings.TrimSuffix(repository, "/"), tag
}

func tagOf(image string) string {
	_, tag := splitImage(image)
	return tag
}
