package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// This program gives the workers of hosts.yaml an account and a greeting.
func Example() {
	hosts, err := config.Load("hosts.yaml", config.Options{HostsOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	rt := runtime.New(hosts, runtime.Options{WorkDir: "."})
	defer rt.Close()

	greeting := func(h *runtime.Host) action.Copy {
		return action.Copy{Source: action.Bytes([]byte("This is " + h.Name + ".\n")), Dest: "/srv/greeting", Owner: "site"}
	}
	p := pipeline.Pipeline{Name: "greet", Modules: []pipeline.Module{{
		Name: "site",
		Tasks: []task.Task{
			task.RemoteTask{Name: "account", Hosts: task.Role("worker"), Action: action.Command{Script: "useradd --system site", Unless: "id site"}},
			task.RemoteTask{Name: "greeting", Hosts: task.Role("worker"), Action: action.For(greeting)},
		},
	}}}
	events := report.NewStream(rt.Secrets(), report.Lines(os.Stdout, report.LineOptions{}))
	if _, err := p.Run(context.Background(), rt, pipeline.Options{Report: events}); err != nil {
		log.Print(err)
	}
}

func ExamplePipeline_Check() {
	p := pipeline.Pipeline{Modules: []pipeline.Module{
		{Name: "web", After: []string{"db"}},
		{Name: "db", After: []string{"web"}},
	}}
	fmt.Println(p.Check(pipeline.Options{}))
	// Output: modules wait for each other: web after db after web
}
