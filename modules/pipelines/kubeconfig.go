package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/control/access"
	"github.com/kubekeel/kubekeel/modules/operation"
)

// Kubeconfig makes the administrator's, or a person's. It changes no host.
func Kubeconfig(p access.Person, path string, made *access.Kubeconfig) Command {
	return func(r Request) (*operation.Operation, error) {
		q := inquire(r)
		return &operation.Operation{
			Name: "kubeconfig", ReadOnly: true, SkipUnreachable: true, Survey: []step{q.anyOwner},
			Graph: q.unplanned(func(s *site) { s.Change(access.Module(s.want, s.api, p, path, made)) }),
		}, p.Check()
	}
}
