package network

import (
	"testing"

	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestASelectionOfALiveCalicoRunsWhatItNames(t *testing.T) {
	for name, c := range map[string]struct {
		only, skip []string
		isProved   bool
	}{
		"all":              {isProved: true},
		"the module":       {only: []string{"network"}, isProved: true},
		"the pools alone":  {only: []string{"network/pools"}},
		"without the wait": {skip: []string{"network/ready"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := Plugin{Want: scene.New(t, "").Undecided(), Roll: &roll.Roll{Wary: true}}
			p.Want.Only, p.Want.Skip = c.only, c.skip
			expect.Equal(t, p.isEdit(), c.isProved)

			pools := p.calicoTasks()[0].(task.RemoteTask)
			runsByItself, err := pools.Prepare(t.Context(), nil)
			expect.NoError(t, err)
			expect.Equal(t, runsByItself, !c.isProved)
		})
	}
}
