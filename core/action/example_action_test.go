package action_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Hostname is an action of one's own. Since it looks first, it gets dry runs,
// diffs and an unchanged second run from the engine.
type Hostname string

func (name Hostname) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	out, err := h.Run(ctx, remote.Command{Args: []string{"uname", "-n"}})
	if err != nil || string(out.Stdout) == string(name)+"\n" {
		return action.Plan{}, err
	}
	return action.Plan{
		Diff: action.Diff("hostname", string(out.Stdout), string(name)+"\n"),
		Apply: func(ctx context.Context) (action.Result, error) {
			return h.Run(ctx, remote.Command{Args: []string{"hostname", string(name)}})
		},
	}, nil
}

func ExampleAction() {
	hosts, err := config.Load("hosts.yaml", config.Options{HostsOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	rt := runtime.New(hosts, runtime.Options{WorkDir: "."})
	defer rt.Close()

	// A pipeline would do this for a task, on many hosts and under the lock.
	ctx, h := context.Background(), rt.Host("node1")
	if err = h.Connect(ctx); err == nil {
		err = action.Do(ctx, h, Hostname("web1"))
	}
	fmt.Println(err)
}
