package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
)

// Status is what one member says of itself.
type Status struct {
	ID              uint64
	Leader          bool
	Version         string
	Bytes, Revision int64
}

// Statuses asks h's member or, with all, every member. It needs no quorum for
// the first, and returns those that answered even with an error.
func Statuses(ctx context.Context, s *cluster.State, h *runtime.Host, all bool) ([]Status, error) {
	out, err := Ctl(ctx, s, h, "endpoint", "status", "--write-out=json", "--cluster="+strconv.FormatBool(all))
	var answers []struct {
		Status struct {
			Header struct {
				Member   uint64 `json:"member_id"`
				Revision int64
			}
			Version string
			DBSize  int64
			Leader  uint64
		}
	}
	if parseErr := json.Unmarshal(out, &answers); parseErr != nil {
		return nil, cmp.Or(err, parseErr)
	}
	statuses := make([]Status, len(answers))
	for i, answer := range answers {
		a := answer.Status
		statuses[i] = Status{a.Header.Member, a.Leader == a.Header.Member, a.Version, a.DBSize, a.Header.Revision}
	}
	return statuses, err
}
