package pipelines

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/adoption"
	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/health/support"
	"github.com/kubekeel/kubekeel/modules/operation"
)

// Status fills a check of the cluster's health.
func Status(health *status.Check) Command {
	return func(r Request) (*operation.Operation, error) {
		return examine("status", r, health, func(*site) {}), nil
	}
}

// SupportBundle gathers what the reachable hosts can tell into a file. With no name, that is a new one in the work directory.
func SupportBundle(file string) Command {
	return func(r Request) (*operation.Operation, error) {
		name := "support-" + r.Name + "-" + time.Now().Format("20060102-150405") + ".tar.gz"
		health := &status.Check{}
		return examine("support-bundle", r, health, func(s *site) {
			s.Change(support.Module(s.want.Spec, s.api, health, cmp.Or(file, filepath.Join(r.WorkDir, name))))
		}), nil
	}
}

func examine(name string, r Request, health *status.Check, then func(*site)) *operation.Operation {
	q := inquire(r)
	return &operation.Operation{
		Name: name, ReadOnly: true, SkipUnreachable: true,
		Survey: []step{func() pipeline.Module { return surveying(q.survey.Hosts(), q.recognize(adoption.Glance)) }},
		Graph: q.unplanned(func(s *site) {
			for _, m := range health.Questions(s.want, s.asked()) {
				s.Check(m)
			}
			then(s)
		}),
	}
}

// Audit fills a report on the CIS benchmark's controls. It needs no ownership.
func Audit(found *cis.Report) Command {
	return func(r Request) (*operation.Operation, error) {
		q := inquire(r)
		return &operation.Operation{
			Name: "audit", ReadOnly: true, Survey: []step{q.anyOwner, q.anyCluster},
			Graph: q.unplanned(func(s *site) { s.Check(cis.Audit(s.want, s.api, found)) }),
		}, nil
	}
}
