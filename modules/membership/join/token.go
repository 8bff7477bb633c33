package join

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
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

// ref is where the API server looks for the token.
func (i *invitation) ref() kube.Ref {
	return kube.Secrets.In(kube.SystemNamespace).Named("bootstrap-token-" + i.ID)
}

func (i *invitation) create(ctx context.Context, c kube.Client) error {
	const object = `{"apiVersion":"v1","kind":"Secret","type":"bootstrap.kubernetes.io/token","metadata":{"name":%q},"stringData":{
		"description":"Made by kk to join nodes","token-id":%q,"token-secret":%q,"expiration":%q,
		"usage-bootstrap-authentication":"true","auth-extra-groups":"system:bootstrappers:kubeadm:default-node-token"}}`
	return c.Send(ctx, kube.Request{Verb: kube.VerbCreate, Ref: i.ref().Named(""), Body: fmt.Appendf(nil, object, i.ref().Name, i.ID, i.Secret.Reveal(), i.Expires)})
}

func (i *invitation) token() secret.Value { return secret.New(i.ID + "." + i.Secret.Reveal()) }

// issue makes the token here, so that no process list shows it.
func (i *invitation) issue(api kube.API) action.Action {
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
			return i.create(ctx, api.On(master))
		}), nil
	})
}

func (i *invitation) revoke(api kube.API) action.Action {
	return action.Func(func(_ context.Context, master *runtime.Host) (action.Plan, error) {
		return action.Change("delete "+i.ref().String()+"\n", func(ctx context.Context) error { return api.On(master).Delete(ctx, i.ref()) }), nil
	})
}
