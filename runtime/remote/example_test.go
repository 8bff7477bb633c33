package remote_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/remote"
)

// This logs in as `ssh web1` would, installs a file unless it is there
// already, and runs a command.
func Example() {
	ctx := context.Background()
	dialer := remote.NewDialer(remote.Options{KnownHosts: "known_hosts"})
	defer dialer.Close()

	conn, err := dialer.Dial(ctx, remote.Target{Address: "web1"})
	if err != nil {
		log.Fatal(err)
	}
	if err := conn.Lock(ctx, "the example"); err != nil {
		log.Fatal(err)
	}

	const text = "Managed by kk.\n"
	motd := remote.File{Path: "/etc/motd", Mode: 0o644, Size: int64(len(text)), Scope: "example"}
	found, err := conn.Stat(ctx, remote.Query{Path: motd.Path})
	if err != nil {
		log.Fatal(err)
	}
	if found[0].SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(text))) {
		if err := conn.Put(ctx, motd, strings.NewReader(text)); err != nil {
			log.Fatal(err)
		}
		fmt.Println("wrote", motd.Path)
	}

	out, err := conn.Run(ctx, remote.Command{Args: []string{"cat", motd.Path}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d: %s", out.ExitCode, out.Stdout)
}

func ExampleQuote() {
	fmt.Println(remote.Quote("grep", "-F", "it's $5", "/srv/price list"))
	// Output: grep -F 'it'\''s $5' '/srv/price list'
}

func ExampleCommand() {
	// Data goes in through Env and Args, so it is never parsed as shell.
	cmd := remote.Command{
		Script: `printf '%s\n' "$TOKEN" >"$1"`,
		Args:   []string{"/etc/site token"},
		Env:    []string{"TOKEN=$ecret"},
	}
	fmt.Println(cmd)
	// Output: sh -c 'printf '\''%s\n'\'' "$TOKEN" >"$1"' sh '/etc/site token'
}
