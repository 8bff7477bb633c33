package network

import (
	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime/config"
)

var cleanScript = sh.Read(scripts, "clean")

// Remove returns the tasks that clear a host's network once its pods are gone.
func Remove(n config.Network, hosts task.Selector) []task.Task {
	return []task.Task{
		task.RemoteTask{
			Name: "routes", Desc: "Stop keeping the routes", Hosts: hosts,
			Action: action.Service{Name: bridgeService, State: action.Stopped, Enabled: new(false)},
		},
		task.RemoteTask{Name: "network", Desc: "Remove links, routes and rules", Hosts: hosts, Action: action.Command{Script: cleanScript, Args: []string{bridgeScript}}},
		task.RemoteTask{Name: "plugin", Desc: "Remove what the network plugin left", Hosts: hosts, Action: removeResidue(n)},
	}
}
