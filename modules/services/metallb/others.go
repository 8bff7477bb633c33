package metallb

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/modules/kube"
)

// controller is a load balancer that kk did not install.
type controller struct {
	// product is metalLB or kubeVIP.
	product string
	where   string
}

const (
	metalLB = "MetalLB"
	kubeVIP = "kube-vip"
)

func (c controller) String() string { return c.product + " (" + c.where + ")" }

func (f found) hasOwnRelease() bool { return f.release != nil && f.release.Ours() }

func (f found) isOwn(w kube.Workload) bool {
	return f.hasOwnRelease() && w.Metadata.Namespace == f.release.Metadata.Namespace && w.Metadata.Labels["app.kubernetes.io/instance"] == releaseName
}

// others lists the other controllers, each product once.
func (f found) others() []controller {
	var all []controller
	add := func(product, where string) {
		if product != "" && !slices.ContainsFunc(all, func(c controller) bool { return c.product == product }) {
			all = append(all, controller{product, where})
		}
	}
	if f.release != nil && !f.release.Ours() {
		add(metalLB, "Helm release "+f.release.Metadata.Namespace+"/"+releaseName)
	}
	for _, w := range f.workloads {
		if !f.isOwn(w) {
			add(productOf(w), w.String())
		}
	}
	return all
}

// productOf returns the load balancer that a workload belongs to, or "".
func productOf(w kube.Workload) string {
	name := w.Metadata.Labels["app.kubernetes.io/name"]
	if name == "metallb" || w.Metadata.Labels["app"] == "metallb" {
		return metalLB
	}
	for _, c := range w.Containers() {
		image, _, _ := strings.Cut(c.Image, "@")
		program, _, _ := strings.Cut(path.Base(image), ":")
		switch {
		case (program == "controller" || program == "speaker") && path.Base(path.Dir(image)) == "metallb",
			program == "metallb-controller", program == "metallb-speaker":
			return metalLB
		case program == "kube-vip-cloud-provider":
			return kubeVIP
		case (program == "kube-vip" || program == "kube-vip-iptables" || name == "kube-vip" || name == "kube-vip-ds") && servesServices(c):
			return kubeVIP
		}
	}
	return ""
}

// servesServices tells a kube-vip for Services from one for the API's address alone.
func servesServices(c kube.Container) bool {
	for _, e := range c.Env {
		if e.Name == "svc_enable" {
			on, err := strconv.ParseBool(e.Value)
			return on || err != nil
		}
	}
	// Settings that come from elsewhere may say so, and two controllers are the worse mistake.
	return len(c.EnvFrom) > 0 || slices.ContainsFunc(slices.Concat(c.Command, c.Args), func(arg string) bool {
		return arg == "--services" || arg == "--services=true"
	})
}

// judge says whether another controller works, and why.
func (f found) judge(c controller) (works bool, reason, remedy string) {
	if c.product == metalLB {
		if len(f.pools) == 0 {
			return false, "it has no IPAddressPool", "Give it an IPAddressPool and an advertisement"
		}
		return true, "it has " + count(len(f.pools), "IPAddressPool"), ""
	}
	served := 0
	for _, s := range f.services {
		if len(s.Status.LoadBalancer.Ingress) > 0 {
			served++
		}
	}
	switch {
	case len(f.services) == 0:
		return true, "there is no LoadBalancer Service yet", ""
	case served == 0:
		return false, "no LoadBalancer Service has an address, of " + strconv.Itoa(len(f.services)), "Give it an address range, and look at its log"
	}
	return true, "it has given an address to " + count(served, "LoadBalancer Service"), ""
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
