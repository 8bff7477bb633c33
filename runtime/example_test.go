package runtime_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// This program runs a command on one host, without a pipeline.
func Example() {
	hosts, err := config.Load("hosts.yaml", config.Options{HostsOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	rt := runtime.New(hosts, runtime.Options{WorkDir: "."})
	defer rt.Close()

	ctx, h := context.Background(), rt.Host("node1")
	if err := h.Connect(ctx); err != nil {
		log.Print(err)
		return
	}
	// Data goes in Args or Env, where no shell parses it.
	_, err = h.Run(ctx, remote.Command{Script: `printf '%s\n' "$1" >/srv/note`, Args: []string{"it's " + h.Facts.Hostname}})
	fmt.Println(err)
}

func ExampleRuntime_Role() {
	hosts, err := config.Parse("hosts.yaml", []byte(`
kind: Cluster
spec:
  hosts:
  - {name: web1, address: 203.0.113.11}
  - {name: web2, address: 203.0.113.12}
  - {name: db1, address: 203.0.113.13}
  roleGroups:
    web: ["web[1:2]"]
`), config.Options{HostsOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	rt := runtime.New(hosts, runtime.Options{})
	defer rt.Close()
	for _, h := range rt.Role("web") {
		fmt.Println(h.Name, h.Address)
	}
	// Output:
	// web1 203.0.113.11
	// web2 203.0.113.12
}

func ExampleForHosts() {
	rt, err := runtime.ForHosts([]config.Host{
		{Name: "web1", Address: "203.0.113.11", Roles: []string{"web"}},
		{Name: "db1", Address: "203.0.113.13"},
	}, runtime.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	fmt.Println(rt.Role("web")[0].Name)

	_, err = runtime.ForHosts([]config.Host{{Name: "a", Address: "203.0.113.11"}, {Name: "a", Address: "203.0.113.12"}}, runtime.Options{})
	fmt.Println(err)
	// Output:
	// web1
	// two hosts are named a
}
