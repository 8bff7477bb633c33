// Command mkartifact writes the lab's artifact from a folder that `lab artifact`
// has filled: programs/NAME, charts/NAME-VERSION.tgz, and images/NAME/ with
// each image's root file system.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const arch = "amd64"

func main() {
	// The tags say that these are not upstream's images.
	v := artifact.Versions{NodeCache: "lab", HAProxy: "lab", KubeVIP: "lab", Registry: "v2.8.2"}
	from := flag.String("from", "", "folder to read")
	extra := flag.String("extra", "", "folder of more files, charts and images")
	out := flag.String("o", "", "artifact to write")
	flag.StringVar(&v.Kubernetes, "kubernetes", "", "version")
	flag.StringVar(&v.Etcd, "etcd", "", "image tag")
	flag.StringVar(&v.CoreDNS, "coredns", "", "image tag")
	flag.StringVar(&v.Pause, "pause", "", "image tag")
	flag.StringVar(&v.Containerd, "containerd", "", "version")
	flag.StringVar(&v.Runc, "runc", "", "version")
	flag.StringVar(&v.Crictl, "crictl", "", "version")
	flag.StringVar(&v.CNI, "cni", "", "version")
	flag.StringVar(&v.Helm, "helm", "", "version")
	flag.StringVar(&v.MetalLB, "metallb", "", "chart version")
	flag.Parse()
	log.SetFlags(0)
	if err := build(*from, *extra, *out, v); err != nil {
		log.Fatal("mkartifact: ", err)
	}
}

// everything is what the most demanding host of a lab cluster needs.
func everything(from string, v artifact.Versions) []artifact.Item {
	c := &config.Cluster{
		Kubernetes:   config.Kubernetes{NodeLocalDNS: true},
		Etcd:         config.Etcd{Type: config.EtcdKubeadm},
		Network:      config.Network{Plugin: config.PluginBridge},
		LoadBalancer: config.LoadBalancer{Type: config.LoadBalancerMetalLB},
	}
	// The lab has kube-vip only when KK_LAB_EXTRA brings it.
	if _, err := os.Stat(filepath.Join(from, "images", "kube-vip")); err == nil {
		c.Endpoint.Mode = config.EndpointKubeVIP
	}
	return append(artifact.Needs(c, v, config.Host{Roles: []string{config.RoleControlPlane}}, arch),
		artifact.Item{Kind: artifact.KindProgram, Name: "etcd", Version: v.EtcdRelease(), Arch: arch},
		artifact.Item{Kind: artifact.KindProgram, Name: "registry", Version: v.Registry, Arch: arch},
		artifact.Item{Kind: artifact.KindImage, Name: v.HAProxyImage(), Arch: arch})
}

func build(from, extra, out string, v artifact.Versions) error {
	b := artifact.NewBuilder(filepath.Dir(out))
	defer b.Close()
	b.AddVersions(v)

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range everything(from, v) {
		group.Go(func() error { return add(b, from, item, false) })
	}
	group.Go(func() error {
		return add(b, from, artifact.Item{Kind: artifact.KindImage, Name: "docker.io/library/busybox:lab"}, true)
	})
	for _, job := range extraJobs(b, extra) {
		group.Go(job)
	}
	if err := group.Wait(); err != nil {
		return err
	}

	f, err := os.Create(out)
	if err != nil {
		return err
	}
	_, err = b.WriteTo(f)
	return errors.Join(err, f.Close())
}

func add(b *artifact.Builder, from string, item artifact.Item, extra bool) error {
	file := filepath.Join(from, "programs", item.Name)
	switch item.Kind {
	case artifact.KindImage:
		name, _, _ := strings.Cut(path.Base(item.Name), ":")
		name = strings.TrimPrefix(name, "k8s-dns-")
		spec, err := addImage(b, filepath.Join(from, "images", name), processOf(name))
		if err != nil {
			return fmt.Errorf("%s: %w", item, err)
		}
		spec.Name, spec.Extra = item.Name, extra
		b.AddImage(spec)
		return nil
	case artifact.KindChart:
		file = filepath.Join(from, "charts", item.Name+"-"+item.Version+".tgz")
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return b.AddFile(item, f)
}
