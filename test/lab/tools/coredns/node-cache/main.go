// Command node-cache stands in for upstream's k8s-dns-node-cache in the lab.
// It takes the same flags, raises the address and runs real CoreDNS with no
// plugin that upstream lacks. It writes no iptables rules.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"
	"syscall"
	"time"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/coremain"
	_ "github.com/coredns/coredns/plugin/bind"
	_ "github.com/coredns/coredns/plugin/cache"
	_ "github.com/coredns/coredns/plugin/errors"
	_ "github.com/coredns/coredns/plugin/forward"
	_ "github.com/coredns/coredns/plugin/health"
	_ "github.com/coredns/coredns/plugin/hosts"
	_ "github.com/coredns/coredns/plugin/loadbalance"
	_ "github.com/coredns/coredns/plugin/log"
	_ "github.com/coredns/coredns/plugin/loop"
	_ "github.com/coredns/coredns/plugin/metrics"
	_ "github.com/coredns/coredns/plugin/reload"
	_ "github.com/coredns/coredns/plugin/rewrite"
	_ "github.com/coredns/coredns/plugin/template"
	"github.com/vishvananda/netlink"
)

func main() {
	addresses := flag.String("localip", "", "addresses to listen on, separated by commas")
	name := flag.String("interfacename", "nodelocaldns", "link that holds them")
	setup := flag.Bool("setupinterface", true, "raise the link and its addresses")
	keep := flag.Bool("skipteardown", false, "leave the link behind on exit")
	flag.Bool("setupiptables", true, "ignored")
	flag.Duration("syncinterval", time.Minute, "ignored")
	for _, ignored := range []string{"upstreamsvc", "health-port", "metrics-listen-address", "basecorefile", "corefile", "kubednscm"} {
		flag.String(ignored, "", "ignored")
	}
	flag.Parse()
	if *addresses == "" {
		log.Fatal("-localip is required")
	}
	if *setup {
		link, err := raise(*name, strings.Split(*addresses, ","))
		if err != nil {
			log.Fatal(err)
		}
		if !*keep {
			caddy.OnProcessExit = append(caddy.OnProcessExit, func() { log.Print("removing the link: ", netlink.LinkDel(link)) })
		}
	}
	coremain.Run()
}

// raise adopts or makes the link. Where the kernel has no dummy links, it makes a bridge.
func raise(name string, addresses []string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		link = &netlink.Dummy{LinkAttrs: netlink.LinkAttrs{Name: name}}
		if err = netlink.LinkAdd(link); errors.Is(err, syscall.EOPNOTSUPP) {
			link = &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: name}}
			err = netlink.LinkAdd(link)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("link %s: %w", name, err)
	}
	for _, a := range addresses {
		addr, err := netlink.ParseAddr(a + "/32")
		if err != nil {
			return nil, err
		}
		if err := netlink.AddrReplace(link, addr); err != nil {
			return nil, fmt.Errorf("address %s: %w", a, err)
		}
	}
	return link, nil
}
