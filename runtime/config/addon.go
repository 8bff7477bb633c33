package config

import "time"

// Addon is a Helm chart, manifests, or both.
type Addon struct {
	Name        string       `yaml:"name" check:"release"`
	Namespace   string       `yaml:"namespace" default:"default" check:"label"`
	Sources     AddonSources `yaml:"sources"`
	PreInstall  []Script     `yaml:"preInstall"`
	PostInstall []Script     `yaml:"postInstall"`
	// Retries is the number of attempts after the first.
	Retries int           `yaml:"retries" max:"1000"`
	Delay   time.Duration `yaml:"delay" unit:"s"`
	// Prune deletes the objects that leave the manifests.
	Prune bool `yaml:"prune"`
}

// AddonSources says where an add-on comes from.
type AddonSources struct {
	Chart Chart     `yaml:"chart"`
	YAML  Manifests `yaml:"yaml"`
}

// Chart is a Helm chart: Name in Repo, or else Name in the workstation's folder Path.
type Chart struct {
	Name    string `yaml:"name" check:"argument"`
	Repo    string `yaml:"repo" check:"repo"`
	Path    string `yaml:"path" check:"local"`
	Version string `yaml:"version"`
	// ValuesFile is a path on the workstation or a URL.
	ValuesFile string `yaml:"valuesFile" check:"source"`
	// Values are as for helm's --set.
	Values []string `yaml:"values" check:"assignment"`
	Wait   bool     `yaml:"wait"`
}

// IsZero reports whether the add-on has no chart.
func (c Chart) IsZero() bool { return c.Name == "" && c.Path == "" }

// Manifests are YAML files to apply.
type Manifests struct {
	// Path holds files and folders on the workstation, or URLs.
	Path []string `yaml:"path" check:"source"`
	// Values, when set, makes the files templates.
	Values Object `yaml:"values"`
}
