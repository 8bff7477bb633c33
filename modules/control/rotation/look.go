package rotation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// folder stands on a host for as long as the rotation does.
const folder = "/etc/kubernetes/next-ca"

// authority is one of the cluster's CAs, and the hosts that have its key.
type authority struct {
	name, cert, key, role string
	succession
	// kept is the succession as those hosts keep it.
	kept []byte
}

func (a authority) keptPath() string { return folder + "/" + a.name + ".pem" }

// State is how far a rotation has come, as the hosts' files show it.
type State struct {
	authorities []authority
	// changes are those of the first pass that some host has yet to finish, by the host's name.
	changes map[string][]action.Edit
	pass    pass
}

// Ends reports whether every host is through every pass.
func (s *State) Ends() bool { return s.pass == "" }

// Look is the part of a survey that fills the state.
func (s *State) Look(want *plan.Cluster) pipeline.Module {
	return pipeline.Module{Name: "survey", Tasks: []task.Task{cluster.Decide("authorities", "Read the CAs and the certificates", func(ctx context.Context, rt *runtime.Runtime) error {
		if err := s.readAuthorities(ctx, want.Spec, rt); err != nil {
			return err
		}
		hosts := slices.DeleteFunc(rt.Hosts(), func(h *runtime.Host) bool { return !want.Joins(h.Host) })
		var held task.PerHost[holding]
		err := cluster.OnEach(ctx, hosts, func(ctx context.Context, h *runtime.Host) error {
			has, err := s.readHost(ctx, h)
			held.Set(h, has)
			return err
		})
		if err != nil {
			return err
		}
		s.changes = map[string][]action.Edit{}
		for _, p := range passes {
			for _, h := range hosts {
				edits, err := s.edits(held.Get(h), p)
				if err != nil {
					return fmt.Errorf("%s: %w", h.Name, err)
				}
				if edits != nil || slices.Contains(held.Get(h).owed, p) {
					s.pass, s.changes[h.Name] = p, edits
				}
			}
			if s.pass != "" {
				break
			}
		}
		return nil
	})}}
}

func (s *State) readAuthorities(ctx context.Context, spec cluster.Spec, rt *runtime.Runtime) error {
	s.authorities = []authority{
		{name: "kubernetes", cert: pki.Dir + "ca.crt", key: pki.Dir + "ca.key", role: config.RoleControlPlane},
		{name: "front-proxy", cert: pki.Dir + "front-proxy-ca.crt", key: pki.Dir + "front-proxy-ca.key", role: config.RoleControlPlane},
	}
	if kind := spec.EtcdKind(); spec.ManagesEtcd() {
		files := kind.Files(config.Host{})
		s.authorities = append(s.authorities, authority{name: "etcd", cert: files.CA, key: files.CAKey, role: kind.Role()})
	}
	for i := range s.authorities {
		if err := s.authorities[i].read(ctx, rt); err != nil {
			return err
		}
	}
	return nil
}

// read takes the successor that any host has, and else makes one.
func (a *authority) read(ctx context.Context, rt *runtime.Runtime) (err error) {
	var present pki.Pair
	for _, h := range rt.Role(a.role) {
		texts, err := cluster.ReadFiles(ctx, h, a.keptPath(), a.cert, a.key)
		if err != nil {
			return err
		}
		if len(texts[0]) > 0 {
			a.kept = texts[0]
		}
		if len(texts[2]) > 0 {
			present = pki.Pair{Cert: texts[1], Key: texts[2]}
		}
	}
	if a.kept == nil {
		if a.kept, err = succeed(present, time.Now()); err != nil {
			return refusal.New("kk replaces only CAs that sign themselves, and whose keys are on the hosts.", "cannot replace the CA %s: %v", a.cert, err)
		}
	}
	if a.succession, err = parseSuccession(a.kept); err != nil {
		return refusal.New("Copy it from another control plane.", "cannot read %s: %v", a.keptPath(), err)
	}
	return nil
}

// holding is a host's files, and the passes that it has begun and not proved.
type holding struct {
	paths []string
	texts [][]byte
	owed  []pass
}

var listScript = sh.Read(scripts, "list")

var signerManifest = staticpod.Path("kube-controller-manager")

// signerPath holds the first of the two CAs alone, since the controller manager signs with no file that has more.
const signerPath = pki.Dir + "kubekeel-signer"

func (s *State) readHost(ctx context.Context, h *runtime.Host) (has holding, err error) {
	out, err := h.Run(ctx, remote.Command{Script: listScript})
	if err != nil {
		return has, err
	}
	if h.Has(config.RoleControlPlane) {
		has.paths = []string{signerPath}
	}
	for line := range strings.Lines(string(out.Stdout)) {
		if kind, value, _ := strings.Cut(strings.TrimSpace(line), " "); kind == "owed" {
			has.owed = append(has.owed, pass(value))
		} else {
			has.paths = append(has.paths, value)
		}
	}
	for _, a := range s.authorities {
		has.paths = append(has.paths, a.key)
	}
	if h.Has(config.RoleControlPlane) {
		has.paths = append(has.paths, signerManifest)
	}
	has.texts, err = cluster.ReadFiles(ctx, h, has.paths...)
	return has, err
}

// edits returns what a pass changes in a host's files.
func (s *State) edits(has holding, p pass) (all []action.Edit, err error) {
	own := s.authorities[0]
	// In the last pass, that file changes before the manifest does.
	at := slices.Index(has.paths, own.cert)
	hasDropped := at >= 0 && !slices.ContainsFunc(decode(string(has.texts[at])), own.old.Equal)
	for i, path := range has.paths {
		change := s.changeOf(path, p, hasDropped)
		wanted, err := change(string(has.texts[i]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if wanted != string(has.texts[i]) {
			all = append(all, action.Edit{Path: path, Change: change, Secret: true})
		}
	}
	return all, nil
}

func (s *State) changeOf(path string, p pass, hasDropped bool) func(string) (string, error) {
	const flag = "--cluster-signing-cert-file="
	own := s.authorities[0]
	return func(text string) (_ string, err error) {
		switch i := slices.IndexFunc(s.authorities, func(a authority) bool { return a.key == path }); {
		case i >= 0 && p == reissue && text != "":
			return string(s.authorities[i].succession.key), nil
		case path == signerManifest && p == drop:
			return strings.Replace(text, flag+signerPath, flag+own.cert, 1), nil
		case (path == signerManifest || path == signerPath) && hasDropped:
			return text, nil
		case path == signerManifest:
			return strings.Replace(text, flag+own.cert, flag+signerPath, 1), nil
		case path == signerPath && p == trust && text == "":
			return string(pki.Encode(own.old.Raw)), nil
		case path == signerPath && p == reissue:
			return string(pki.Encode(own.next.Raw)), nil
		case path == signerPath:
			return text, nil
		}
		for _, a := range s.authorities {
			if text, err = a.rewrite(text, p, time.Now()); err != nil {
				return "", err
			}
		}
		return text, nil
	}
}
