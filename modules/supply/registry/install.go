// Package registry installs the CNCF distribution registry on the registry
// hosts, and fills it, or any other, from an artifact.
package registry

import (
	"bytes"
	"context"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	// scope is the part of a host's record that only delete --all removes.
	scope        = "registry"
	service      = "kubekeel-registry"
	unitPath     = "/etc/systemd/system/" + service + ".service"
	programPath  = "/opt/kubekeel/bin/registry"
	configPath   = cluster.RegistryDir + "/config.yaml"
	keyPath      = cluster.RegistryDir + "/tls.key"
	passwordPath = cluster.RegistryDir + "/htpasswd"
)

var registryHosts = task.Role(config.RoleRegistry)

// settings are what the file says of the registry.
type settings struct {
	// Name and Port are those of privateRegistry.
	Name    string
	Port    int
	DataDir string
	TLS     bool
	access  client.Access
}

func settingsOf(r config.Registry) (settings, error) {
	access, err := client.AccessTo(r, r.PrivateRegistry)
	s := settings{Name: client.Hostname(r.PrivateRegistry), Port: 443, DataDir: r.RegistryDataDir, TLS: !access.PlainHTTP, access: access}
	host, _, _ := strings.Cut(r.PrivateRegistry, "/")
	if _, port, noPort := net.SplitHostPort(host); noPort == nil {
		s.Port, _ = strconv.Atoi(port) // the file's check allows only digits
	} else if !s.TLS {
		s.Port = 80
	}
	return s, err
}

// Installer runs the registry on the registry hosts.
type Installer struct {
	want     plan.Cluster
	stock    *supply.Stock
	supplier supply.Supplier

	// These come from the check.
	versions artifact.Versions
	bundle   *artifact.Bundle

	settings
	identity pki.Pair
}

// NewInstaller returns the modules of kk init registry.
func NewInstaller(want plan.Cluster, stock *supply.Stock, supplier supply.Supplier) *Installer {
	return &Installer{want: want, stock: stock, supplier: supplier}
}

// Check gets the registry's program, and changes no host.
func (i *Installer) Check() pipeline.Module {
	return pipeline.Module{
		Name:     "artifact",
		Required: true,
		Tasks: []task.Task{task.LocalTask{
			Name: "verify", Desc: "Verify the registry's program", Timeout: cluster.TransferTimeout,
			Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
				return action.Plan{}, i.getProgram(ctx, rt)
			},
		}},
	}
}

// Module installs and starts the registry.
func (i *Installer) Module() pipeline.Module {
	return pipeline.Module{
		Name: "registry",
		Tasks: []task.Task{
			cluster.Decide("certificate", "Read or make the registry's certificate", i.findCertificate),
			task.RemoteTask{Name: "files", Desc: "Install the registry", Hosts: registryHosts, Action: action.Func(i.files), Attempts: 2, Timeout: cluster.TransferTimeout},
			task.RemoteTask{
				Name: "start", Desc: "Start the registry", Hosts: registryHosts,
				Action: action.Service{
					Name: service, State: action.Running, Enabled: new(true), Scope: scope,
					RestartOn: []string{programPath, unitPath, configPath, cluster.RegistryCertificatePath, keyPath, passwordPath},
				},
			},
			task.RemoteTask{
				Name: "ready", Desc: "Wait for the registry", Hosts: registryHosts,
				Action: action.Wait{For: "the registry to answer", Until: i.answers, Timeout: time.Minute, Explain: journal},
			},
		},
	}
}

func (i *Installer) getProgram(ctx context.Context, rt *runtime.Runtime) (err error) {
	i.versions = i.want.Versions
	// A running cluster's record has no say in the registry's version.
	if offered, err := i.supplier.Versions(""); err == nil {
		i.versions.Registry = offered.Registry
	}
	var items []artifact.Item
	for _, h := range rt.Role(config.RoleRegistry) {
		if i.want.Answers(h) {
			items = append(items, export.RegistryProgram(i.versions, h.Facts.Arch))
		}
	}
	i.bundle, err = i.supplier.Get(ctx, i.versions, items)
	return err
}

func (i *Installer) findCertificate(ctx context.Context, rt *runtime.Runtime) (err error) {
	if i.settings, err = settingsOf(i.want.Registry); err != nil {
		return err
	}
	if i.access.Username == "" {
		report.Warnf(ctx, "the registry has no login, so whoever can reach it can replace its images; set a username and password in registry.auths")
	}
	if !i.TLS {
		return nil
	}
	if i.identity, err = findIdentity(ctx, rt, i.Name); err == nil {
		i.stock.SetRegistryCertificate(i.identity.Cert)
	}
	return err
}

func (i *Installer) files(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	program := supply.SourceIn(i.bundle, export.RegistryProgram(i.versions, h.Facts.Arch))
	files := append(i.configFiles(), action.Copy{Source: program, Dest: programPath, Mode: 0o755, Scope: scope})
	if i.TLS {
		files = append(files,
			action.Copy{Source: action.Bytes(i.identity.Cert), Dest: cluster.RegistryCertificatePath, Mode: 0o644, Scope: scope},
			action.Copy{Source: action.Bytes(i.identity.Key), Dest: keyPath, Mode: 0o600, Scope: scope, Secret: true})
	}
	if i.access.Username != "" {
		passwords, err := i.passwords(ctx, h)
		if err != nil {
			return action.Plan{}, err
		}
		files = append(files, action.Copy{Source: action.Bytes(passwords), Dest: passwordPath, Mode: 0o600, Scope: scope, Secret: true})
	}
	return files.Plan(ctx, h)
}

func (s settings) configFiles() action.Copies {
	data := struct {
		settings
		Program, Config, Certificate, Key, Passwords string
	}{settings: s, Program: programPath, Config: configPath, Certificate: cluster.RegistryCertificatePath, Key: keyPath}
	if s.access.Username != "" {
		data.Passwords = passwordPath
	}
	return action.Copies{
		action.Template{Template: templates.RegistryUnit, Data: data, Dest: unitPath, Mode: 0o644, Scope: scope}.Copy(),
		action.Template{Template: templates.RegistryConfig, Data: data, Dest: configPath, Mode: 0o644, Scope: scope}.Copy(),
	}
}

// passwords keeps the host's file while it fits, since each new hash has a new salt.
func (s settings) passwords(ctx context.Context, h *runtime.Host) ([]byte, error) {
	old, err := cluster.ReadFile(ctx, h, passwordPath)
	if err != nil {
		return nil, err
	}
	user, password := []byte(s.access.Username+":"), []byte(s.access.Password.Reveal())
	if hash, found := bytes.CutPrefix(bytes.TrimSpace(old), user); found && bcrypt.CompareHashAndPassword(hash, password) == nil {
		return old, nil
	}
	// The registry checks the hash at every request, so it has htpasswd's cost and no more.
	hash, err := bcrypt.GenerateFromPassword(password, 5)
	return append(append(user, hash...), '\n'), action.Permanent(err)
}

func (i *Installer) answers(ctx context.Context, h *runtime.Host) error {
	c, err := clientOn(ctx, i.want.Spec, i.stock, h)
	if err != nil {
		return err
	}
	return c.Ping(ctx, i.want.Registry.PrivateRegistry)
}

func journal(ctx context.Context, h *runtime.Host) string {
	out, _ := h.Run(ctx, remote.Command{Args: []string{"journalctl", "-qn", "10", "-o", "cat", "-u", service}})
	return string(out.Stdout)
}

// Remove takes away the registry if all is set, and says where its images stay.
func Remove(spec cluster.Spec, all bool) pipeline.Module {
	hosts := registryHosts.Where(func(*runtime.Host) bool { return all })
	installed := func(ctx context.Context, h *runtime.Host) (bool, error) {
		paths, err := h.Conn().Installed(ctx, scope)
		return len(paths) > 0, err
	}
	return pipeline.Module{
		Name: "registry",
		Tasks: []task.Task{
			task.RemoteTask{Name: "stop", Desc: "Stop the registry", Hosts: hosts, Prepare: installed, Action: action.Service{Name: service, State: action.Stopped, Enabled: new(false)}},
			task.RemoteTask{Name: "data", Desc: "Keep the registry's images", Hosts: hosts, Prepare: installed, Action: action.Look(func(ctx context.Context, _ *runtime.Host) error {
				report.Infof(ctx, "the registry's images stay in %s", spec.Registry.RegistryDataDir)
				return nil
			})},
			task.RemoteTask{Name: "files", Desc: "Remove the registry", Hosts: hosts, Action: action.Uninstall{Scope: scope}},
		},
	}
}
