package task_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Each attempt plans again.
func ExampleLocalTask() {
	var tries int
	download := task.LocalTask{
		Name: "download", Attempts: 3, Delay: time.Millisecond,
		Plan: func(context.Context, *runtime.Runtime) (action.Plan, error) {
			return action.Change("download the release\n", func(context.Context) error {
				if tries++; tries == 1 {
					return errors.New("the mirror is busy")
				}
				return nil
			}), nil
		},
	}
	rt := runtime.New(&config.Cluster{}, runtime.Options{})
	defer rt.Close()
	p := pipeline.Pipeline{Modules: []pipeline.Module{{Name: "release", Tasks: []task.Task{download}}}}
	summary, err := p.Run(context.Background(), rt, pipeline.Options{})
	fmt.Println(summary.Changed, "changed after", tries, "tries;", err)
	// Output: 1 changed after 2 tries; <nil>
}

func ExampleUnion() {
	rt := runtime.New(&config.Cluster{Hosts: []config.Host{
		{Name: "a", Roles: []string{"db"}}, {Name: "b", Roles: []string{"db", "web"}}, {Name: "c"},
	}}, runtime.Options{})
	defer rt.Close()
	hosts, _ := task.Union(task.Role("web"), task.Role("db"))(context.Background(), rt)
	for _, h := range hosts {
		fmt.Println(h.Name)
	}
	// Output:
	// b
	// a
}
