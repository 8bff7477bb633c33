package join

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/templates"
)

// tokenLife bounds what an interrupted run leaves behind. A run that ends removes its token.
const tokenLife = 15 * time.Minute

// invitation is what a host needs to join: a token, and the CA to check the API against.
type invitation struct {
	ID      string
	Secret  secret.Value
	Expires string
	// CA is PEM, in base64.
	CA string
}

// SecretName is the name under which the API server looks for the token.
func (i *invitation) SecretName() string { return "bootstrap-token-" + i.ID }

func (i *invitation) token() secret.Value { return secret.New(i.ID + "." + i.Secret.Reveal()) }

// issue makes the token here and sends it on stdin, so that no process list shows it.
func (i *invitation) issue(s *cluster.State) action.Action {
	return action.Func(func(ctx context.Context, master *runtime.Host) (action.Plan, error) {
		life := deadline.Of(ctx, tokenLife)
		return action.Change("create a bootstrap token for "+life.String()+"\n", func(ctx context.Context) error {
			// The master's clock is the one that judges the token.
			out, err := master.Run(ctx, remote.Command{
				Script: `date -u -d "$1 seconds" +%Y-%m-%dT%H:%M:%SZ && cat /etc/kubernetes/pki/ca.crt`,
				Args:   []string{strconv.Itoa(int(life.Seconds()))},
			})
			if err != nil {
				return err
			}
			expires, ca, _ := bytes.Cut(out.Stdout, []byte("\n"))
			random := strings.ToLower(rand.Text())
			*i = invitation{ID: random[:6], Secret: secret.New(random[6:22]), Expires: string(expires), CA: base64.StdEncoding.EncodeToString(ca)}
			master.Runtime().Secrets().Add(i.Secret)
			manifest, err := action.Template{Template: templates.JoinToken, Data: i}.Render()
			if err == nil {
				_, err = s.API.Kubectl(ctx, master, bytes.NewReader(manifest), "create", "--validate=false", "-f", "-")
			}
			return err
		}), nil
	})
}

func (i *invitation) revoke(s *cluster.State) action.Action {
	return action.For(func(*runtime.Host) action.Command {
		return action.Command{Args: s.API.Command("delete", "--namespace=kube-system", "--ignore-not-found", "--wait=false", "secret", i.SecretName())}
	})
}
