// Package planefiles reads, on the workstation, the files that every control plane gets.
package planefiles

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

// Where the API server's own files go.
const (
	AuditPolicy    = "/etc/kubernetes/audit/audit-policy.yaml"
	authentication = "/etc/kubernetes/site/authentication.yaml"
	admission      = "/etc/kubernetes/site/admission.yaml"
)

// VolumePrefix begins the name of each file's volume.
const VolumePrefix = "site-"

// maxSize is the most that one control plane hands on to the next.
const maxSize = 256 << 10

// File is one file, as the hosts are to have it.
type File struct {
	Path string
	Text []byte
	// Flag, if any, is the API server's that names it. Any other file may be a secret.
	Flag string
}

// Volume is a name that changes with the file. So does then the manifest that mounts it, and its pod restarts.
func (f File) Volume() string {
	sum := sha256.Sum256(append([]byte(f.Path+"\n"), f.Text...))
	return fmt.Sprintf("%s%x", VolumePrefix, sum[:8])
}

// Set is the files of a cluster. Err is for the operations that would send them.
type Set struct {
	Files []File
	Err   error
}

// Has reports whether one of the files goes to a path.
func (s Set) Has(path string) bool {
	return slices.ContainsFunc(s.Files, func(f File) bool { return f.Path == path })
}

// Read gathers the files that a Cluster file names, or implies.
func Read(c *config.Cluster) (s Set) {
	k := c.Kubernetes
	add := func(key string, f File, err error) {
		if s.Files = append(s.Files, f); err != nil {
			s.Err = errors.Join(s.Err, refusal.Input("Mend the file or its path, which is relative to the Cluster file.", "kubernetes.%s: %v", key, err))
		}
	}
	for _, own := range []struct{ key, source, kind, path, flag string }{
		{"audit.policyFile", k.Audit.PolicyFile, "Policy", AuditPolicy, "audit-policy-file"},
		{"authenticationConfigFile", k.AuthenticationConfigFile, "AuthenticationConfiguration", authentication, "authentication-config"},
		{"admissionConfigFile", k.AdmissionConfigFile, "AdmissionConfiguration", admission, admissionFlag},
	} {
		if own.source != "" {
			text, err := readYAML(own.source, own.kind)
			add(own.key, File{own.path, text, own.flag}, err)
		}
	}
	namesOwn := slices.ContainsFunc(k.APIServerArgs, func(a config.Arg) bool { return a.Name == admissionFlag })
	if k.Profile == config.ProfileCIS && k.AdmissionConfigFile == "" && !namesOwn {
		text, err := action.Template{Template: templates.Admission, Data: privileged(c)}.Render()
		add("profile", File{admission, text, admissionFlag}, err)
	}
	for _, f := range k.ControlPlaneFiles {
		text, err := read(f.Src)
		add("controlPlaneFiles", File{Path: f.Dest, Text: text}, err)
	}
	return s
}

const admissionFlag = "admission-control-config-file"

// privileged lists the namespaces in which kk may install pods that need the host.
func privileged(c *config.Cluster) []string {
	names := []string{"kube-system", "kube-flannel", "local-path-storage"}
	if c.LoadBalancer.Type == config.LoadBalancerMetalLB {
		names = append(names, c.LoadBalancer.Namespace)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s is empty", path)
	case info.Size() > maxSize:
		return nil, fmt.Errorf("%s is larger than %d KiB", path, maxSize>>10)
	}
	return os.ReadFile(path)
}

// readYAML leaves all but the kind to the API server.
func readYAML(path, kind string) ([]byte, error) {
	raw, err := read(path)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(transform.NewReader(bytes.NewReader(raw), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var head struct{ Kind string }
	if err := yaml.Unmarshal(text, &head); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if head.Kind != kind {
		return nil, fmt.Errorf("%s has the kind %q, where %s belongs", path, head.Kind, kind)
	}
	// A checkout on another system must not restart the API servers.
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}
