package nodes

import (
	"context"
	"encoding/json"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

type statusPatch struct {
	Status struct {
		Conditions []condition `json:"conditions"`
		Addresses  []address   `json:"addresses,omitempty"`
	} `json:"status"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type address struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

// Forget drops what a node last reported, if the cluster has it. kubeadm join
// can then take it over, with its labels, its pod range and its pods.
func Forget(ctx context.Context, api kube.API, master *runtime.Host, name string) error {
	if node, err := kube.Get[kube.Node](ctx, api.On(master), kube.Nodes.Named(name)); err != nil || node == nil {
		return err
	}
	var p statusPatch
	p.Status.Conditions = []condition{{"Ready", "Unknown", "Rejoining", "the kubelet has yet to report"}}
	// After a restore, its host may have another address.
	if h := master.Runtime().Host(name); h != nil {
		p.Status.Addresses = []address{{"InternalIP", h.InternalAddress.String()}, {"Hostname", h.Name}}
		if h.InternalAddressIPv6.IsValid() {
			p.Status.Addresses = append(p.Status.Addresses, address{"InternalIP", h.InternalAddressIPv6.String()})
		}
	}
	patch, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return api.On(master).Send(ctx, kube.Request{Verb: kube.VerbPatch, Ref: kube.Nodes.Named(name), Subresource: "status", Body: patch})
}
