//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/test/expect"
)

func TestEngineRoundTrips(t *testing.T) {
	const steps = 200
	f := startHosts(t, 1)
	rt := f.Runtime()
	// each returns the round trips of a step, on a connection that is already up.
	each := func(changed int, step func(i int) action.Action) float64 {
		m := pipeline.Module{Name: "steps"}
		for i := range steps {
			m.Tasks = append(m.Tasks, task.RemoteTask{Name: fmt.Sprint(i), Action: step(i)})
		}
		before := f.Relays[0].RoundTrips()
		summary, err := pipeline.Pipeline{Modules: []pipeline.Module{m}}.Run(t.Context(), rt, pipeline.Options{})
		expect.NoError(t, err)
		expect.Equal(t, summary.Changed, changed)
		return float64(f.Relays[0].RoundTrips()-before) / steps
	}
	command := func(int) action.Action { return action.Command{Script: "uname -n"} }
	file := func(text string) func(int) action.Action {
		return func(i int) action.Action {
			return action.Copy{Source: action.Bytes([]byte(conf(text, "1"))), Dest: fmt.Sprint("/srv/", i)}
		}
	}
	each(steps, command)
	atMost(t, "round trips of a command", each(steps, command), 1)
	atMost(t, "round trips of a new file", each(steps, file("a")), 5)
	atMost(t, "round trips of a changed file", each(steps, file("b")), 5)
	atMost(t, "round trips of 200 unchanged files", each(0, file("b"))*steps, 5)
}
