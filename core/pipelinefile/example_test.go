package pipelinefile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func ExampleParse() {
	_, err := pipelinefile.Parse("web.yaml", []byte(`apiVersion: kubekeel/v1
kind: Pipeline
spec:
  vars: {port: 8080}
  modules:
  - name: web
    tasks:
    - name: show
      print: "{{ .Vars.prot }}"
`), &config.Cluster{}, pipelinefile.Options{})
	fmt.Println(err)
	// Output: web.yaml:9: spec.modules[0].tasks[0].print: .Vars.prot does not exist; did you mean port?
}

// This program runs a Pipeline file whose tasks may also say "folder: PATH".
func ExampleKind() {
	folder := pipelinefile.Kind{Decode: func(c pipelinefile.Call) pipelinefile.Build {
		c.Changes()
		path := c.Template()
		return func(s *pipelinefile.Scope) action.Action {
			return action.Command{Args: []string{"mkdir", "-p", "--", path(s)}, Creates: path(s)}
		}
	}}
	hosts, err := config.Load("hosts.yaml", config.Options{HostsOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	file, err := pipelinefile.Load("pipeline.yaml", hosts, pipelinefile.Options{Kinds: map[string]pipelinefile.Kind{"folder": folder}})
	if err != nil {
		log.Fatal(err)
	}
	rt := runtime.New(hosts, runtime.Options{WorkDir: "."})
	defer rt.Close()
	var o pipeline.Options
	fmt.Println(file.Pipeline(rt, o).Run(context.Background(), rt, o))
}
