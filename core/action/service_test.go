package action

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

// The lab's tests run Service against real systemd.
func TestServiceVerbs(t *testing.T) {
	up, down := unit{loaded: true, active: true, enabled: true}, unit{loaded: true}
	for _, c := range []struct {
		service  Service
		unit     unit
		outdated bool
		want     string
	}{
		{Service{State: Running, Enabled: new(true)}, down, true, "enable start"},
		{Service{State: Running, Enabled: new(true)}, up, false, ""},
		{Service{State: Running}, up, true, "restart"},
		{Service{State: Restarted}, down, false, "restart"},
		{Service{State: Stopped, Enabled: new(false)}, up, true, "disable stop"},
		{Service{State: Stopped}, down, true, ""},
		{Service{}, up, true, "restart"},
		{Service{}, down, true, ""},
	} {
		expect.Equal(t, strings.Join(c.service.verbs(c.unit, c.outdated), " "), c.want)
	}
}
