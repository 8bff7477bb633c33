package access

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
)

// Kubeconfig is what [Module] has made. It is zero after a dry run.
type Kubeconfig struct {
	// Text is empty if it has gone to Path.
	Text    string    `json:"kubeconfig,omitempty"`
	Path    string    `json:"path,omitempty"`
	User    string    `json:"user,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// file is as much of a kubeconfig as kubeadm's have.
type file struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Clusters   []struct {
		Name    string
		Cluster struct {
			Server string
			CA     string `yaml:"certificate-authority-data"`
		}
	}
	Users []struct {
		Name string
		User struct {
			Cert string `yaml:"client-certificate-data"`
			Key  string `yaml:"client-key-data"`
		}
	}
	Contexts []struct {
		Name    string
		Context struct{ Cluster, User string }
	}
	Current string `yaml:"current-context"`
}

// Module makes a kubeconfig, and saves it if there is a path.
func Module(want plan.Cluster, api kube.API, p Person, path string, made *Kubeconfig) pipeline.Module {
	return pipeline.Module{Name: "kubeconfig", Tasks: []task.Task{task.RemoteTask{
		Name: "make", Desc: "Make the kubeconfig", Hosts: api.FirstMaster,
		Action: action.Func(func(ctx context.Context, master *runtime.Host) (action.Plan, error) {
			f, err := administrators(ctx, want, master)
			if err == nil && path != "" {
				err = f.mayReplace(path)
			}
			return action.Plan{Deliver: func(ctx context.Context) error { return f.deliver(ctx, api, master, p, path, made) }}, err
		}),
	}}}
}

func administrators(ctx context.Context, want plan.Cluster, master *runtime.Host) (f file, err error) {
	text, err := controlplane.ForWorkstation(ctx, want, master)
	if errors.Is(err, action.ErrNotYet) {
		return f, refusal.New("Build the cluster with kk create cluster, which also brings that file back.", "%s has no %s", master.Name, kube.AdminConf)
	}
	if err != nil {
		return f, err
	}
	// The parser's error might quote the key.
	if yaml.Unmarshal(text, &f) != nil || len(f.Clusters) != 1 || len(f.Users) != 1 || len(f.Contexts) != 1 {
		return f, refusal.New("Remove it, and run kk create cluster, which makes it anew.", "%s on %s is not as kubeadm writes it", kube.AdminConf, master.Name)
	}
	return f, nil
}

// mayReplace refuses a file that holds anything but one login to this cluster.
func (f file) mayReplace(path string) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(text) == 0) {
		return nil
	}
	var old file
	if err == nil && yaml.Unmarshal(text, &old) == nil && len(old.Clusters) == 1 && len(old.Users) == 1 {
		if has, gets := old.Clusters[0].Cluster, f.Clusters[0].Cluster; has.CA == gets.CA || has.Server == gets.Server {
			return nil
		}
	}
	return refusal.Input("Give -o another name, and list both files in KUBECONFIG.", "%s holds something other than one login to this cluster, so kk will not replace it", path)
}

func (f file) deliver(ctx context.Context, api kube.API, master *runtime.Host, p Person, path string, made *Kubeconfig) error {
	user := &f.Users[0]
	if p.Name != "" {
		pair, err := p.sign(ctx, api, master)
		if err != nil {
			return err
		}
		user.Name, user.User.Cert, user.User.Key = p.Name, base64.StdEncoding.EncodeToString(pair.Cert), base64.StdEncoding.EncodeToString(pair.Key)
		f.Current = p.Name + "@" + f.Clusters[0].Name
		f.Contexts[0].Name, f.Contexts[0].Context.User = f.Current, p.Name
	}
	certificate, _ := base64.StdEncoding.DecodeString(user.User.Cert) // what is cut short is no PEM
	cert := pki.First(certificate)
	if cert == nil {
		return fmt.Errorf("the kubeconfig of %s holds no certificate", user.Name)
	}
	if left := time.Until(cert.NotAfter); left < p.TTL-shortestTTL && p.Name != "" {
		report.Warnf(ctx, "the cluster has signed only until %s", cert.NotAfter.Format(time.RFC3339))
	} else if left < 0 {
		report.Warnf(ctx, "the certificate has expired; run kk certs renew")
	}
	text, err := yaml.Marshal(f)
	*made = Kubeconfig{Path: path, User: user.Name, Expires: cert.NotAfter}
	if err != nil || path == "" {
		made.Text = string(text)
		return err
	}
	return controlplane.WritePrivate(path, text)
}
