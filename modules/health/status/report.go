package status

import (
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Report is the cluster's health, as kk status prints it.
type Report struct {
	Cluster string `json:"cluster"`
	// Healthy says that there are no Problems.
	Healthy  bool     `json:"healthy"`
	Problems []string `json:"problems"`
	Warnings []string `json:"warnings"`
	Nodes    []Node   `json:"nodes"`
	Etcd     []Member `json:"etcd"`
	// Certificates holds the one that ends first on each host.
	Certificates []certs.Certificate `json:"certificates"`
	DNS          []Workload          `json:"dns"`
	LoadBalancer Balancer            `json:"loadBalancer"`
}

// Node is a node of the file, of the cluster, or of both.
type Node struct {
	Name      string   `json:"name"`
	Roles     []string `json:"roles"`
	Reachable bool     `json:"reachable"`
	Ready     bool     `json:"ready"`
	Cordoned  bool     `json:"cordoned"`
	Kubelet   string   `json:"kubelet"`
	Runtime   string   `json:"runtime"`
}

// Member is a member of etcd.
type Member struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Leader  bool   `json:"leader"`
	Version string `json:"version"`
	Bytes   int64  `json:"bytes"`
}

// Workload is a Deployment or a DaemonSet.
type Workload struct {
	Name   string `json:"name"`
	Ready  int    `json:"ready"`
	Wanted int    `json:"wanted"`
	Image  string `json:"image"`
}

// Balancer is what gives Services of type LoadBalancer their addresses.
type Balancer struct {
	Type      config.LoadBalancerType `json:"type"`
	Workloads []Workload              `json:"workloads"`
	Services  int                     `json:"services"`
	// Pending names the Services that have no address.
	Pending []string `json:"pending"`
}
