package action_test

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestEdit(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 1, sshd.Options{})
	server, h := f.Servers[0], f.Runtime().Hosts()[0]
	expect.NoError(t, h.Connect(t.Context()))
	addLine := func(path string) action.Edit {
		return action.Edit{Path: path, Change: func(text string) (string, error) {
			return strings.TrimSuffix(text, "added\n") + "added\n", nil
		}}
	}

	t.Run("keeps the mode, the owner and a link", func(t *testing.T) {
		server.Sh(`echo theirs >/srv/real; chown 7:8 /srv/real; chmod 640 /srv/real; ln -s real /srv/link`)
		plan, err := addLine("/srv/link").Plan(t.Context(), h)
		expect.NoError(t, err)
		expect.Contains(t, plan.Diff, " theirs\n+added\n")
		expect.Equal(t, f.Read("/srv/real"), "theirs")
		_, err = plan.Apply(t.Context())
		expect.NoError(t, err)
		expect.Equal(t, f.Read("/srv/real"), "theirs\nadded")
		expect.Contains(t, server.Sh(`stat -c '%a %u:%g' /srv/real; readlink /srv/link`), "640 7:8\nreal")

		plan, err = addLine("/srv/link").Plan(t.Context(), h)
		expect.NoError(t, err)
		expect.Equal(t, plan.Apply == nil, true)
	})

	t.Run("creates a missing file", func(t *testing.T) {
		expect.NoError(t, action.Do(t.Context(), h, addLine("/srv/new")))
		expect.Equal(t, f.Read("/srv/new"), "added")
	})

	t.Run("writes through a mount point", func(t *testing.T) {
		server.Sh(`echo outer >/srv/outer; touch /srv/mounted; mount --bind /srv/outer /srv/mounted`)
		expect.NoError(t, action.Do(t.Context(), h, addLine("/srv/mounted")))
		expect.Equal(t, f.Read("/srv/outer"), "outer\nadded")
	})

	t.Run("loses no one else's edit", func(t *testing.T) {
		server.Sh(`echo first >/srv/busy`)
		plan, err := addLine("/srv/busy").Plan(t.Context(), h)
		expect.NoError(t, err)
		server.Sh(`echo second >>/srv/busy`)
		_, err = plan.Apply(t.Context())
		expect.Error(t, err, "/srv/busy changed while it was being edited")
		expect.Equal(t, f.Read("/srv/busy"), "first\nsecond")
	})

	expect.Lacks(t, server.Sh(`ls -A /srv /var/lib`), "kubekeel")
}
