package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/kubekeel/kubekeel/modules/supply/download"
)

// login is who kk says it is to one repository.
type login struct {
	authn.Authenticator
	// fromDocker marks one that the user did not give to kk. Public images need
	// none, so its failure must not stop them.
	fromDocker bool
	// problem says why Docker's login is not in use.
	problem string
}

// findLogin prefers the file's login to Docker's.
func findLogin(ctx context.Context, a Access, repository authn.Resource) login {
	if a.Username != "" {
		return login{Authenticator: &authn.Basic{Username: a.Username, Password: a.Password.Reveal()}}
	}
	found, err := authn.Resolve(ctx, authn.DefaultKeychain, repository)
	if err != nil {
		return anonymous(fmt.Sprintf("Docker's logins cannot be read (%v)", err))
	}
	return login{Authenticator: found, fromDocker: found != authn.Anonymous}
}

func anonymous(problem string) login { return login{Authenticator: authn.Anonymous, problem: problem} }

// isRefusedBy tells a refusal of this login from one of a request that carried
// none, such as that to a registry's storage.
func (l login) isRefusedBy(err error) bool {
	status := download.StatusOf(err)
	refused := status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden
	return refused && status.LoginSent && l.Authenticator != authn.Anonymous
}
