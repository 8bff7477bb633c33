package nodes

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestADrainWaitsOnlyForWhatItDisplaced(t *testing.T) {
	of := func(uid, phase, ready string) (p pod) {
		const text = `{"metadata":{"name":"p","namespace":"n","ownerReferences":[{"uid":%q}]},"status":{"phase":%q,"conditions":[{"type":"Ready","status":%q}]}}`
		expect.NoError(t, json.Unmarshal(fmt.Appendf(nil, text, uid, phase, ready), &p))
		return p
	}
	moved := map[owner]int{{"n", "web"}: 0, {"n", "ailing"}: 1}
	back := []pod{of("web", "Running", "True"), of("web", "Failed", "False"), of("ailing", "Running", "False"), of("other", "Pending", "False")}
	expect.NoError(t, areBack(moved, back))
	expect.Error(t, areBack(moved, append(back, of("web", "Pending", "False"))), "is not ready")
	expect.Error(t, areBack(moved, append(back, of("ailing", "Pending", "False"))), "is not ready")
}
