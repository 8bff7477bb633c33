package nodes

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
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

func TestOnlyUnreadyPodsOfUnreadyNodesAreStranded(t *testing.T) {
	var nodes kube.NodeList
	expect.NoError(t, json.Unmarshal([]byte(`[
		{"metadata":{"name":"up"},"status":{"conditions":[{"type":"Ready","status":"True"}]}},
		{"metadata":{"name":"down"},"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}]`), &nodes))
	var pods []pod
	expect.NoError(t, json.Unmarshal([]byte(`[
		{"metadata":{"name":"lost"},"spec":{"nodeName":"down"}},
		{"metadata":{"name":"serving"},"spec":{"nodeName":"down"},"status":{"conditions":[{"type":"Ready","status":"True"}]}},
		{"metadata":{"name":"evicted","deletionTimestamp":"2027-01-01T00:00:00Z"},"spec":{"nodeName":"down"}},
		{"metadata":{"name":"starting"},"spec":{"nodeName":"up"}},
		{"metadata":{"name":"pending"}}]`), &pods))
	expect.Equal(t, fmt.Sprint(stranded(pods, nodes)), "[/lost]")
}
