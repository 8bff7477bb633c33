package status

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestPeersAreReadyAndOnOtherNodes(t *testing.T) {
	var servers []endpointSlice
	expect.NoError(t, json.Unmarshal([]byte(`[
		{"ports": [{"protocol": "TCP", "port": 5353}], "endpoints": [{"addresses": ["10.0.9.2"], "nodeName": "node9", "conditions": {"ready": true}}]},
		{"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}], "endpoints": [
			{"addresses": ["10.0.1.2"], "nodeName": "node1", "conditions": {"ready": true}},
			{"addresses": ["10.0.1.3"], "nodeName": "node1", "conditions": {"ready": true}},
			{"addresses": ["10.0.2.2"], "nodeName": "node2", "conditions": {"ready": false}},
			{"addresses": ["10.0.3.2"], "nodeName": "node3", "conditions": {"ready": true}},
			{"addresses": ["10.0.4.2"], "nodeName": "node4", "conditions": {"ready": true}}]}]`), &servers))
	for node, want := range map[string]string{"node1": "10.0.3.2:53 10.0.4.2:53 ", "node2": "10.0.1.2:53 10.0.3.2:53 "} {
		var got string
		for _, p := range peers(servers, node) {
			got += fmt.Sprint(p.address, " ")
		}
		expect.Equal(t, got, want)
	}
}
