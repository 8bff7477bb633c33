package runtime

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Facts is what a host says about itself on connecting.
type Facts struct {
	Hostname string
	// Arch is in Go's words, such as amd64 or arm64.
	Arch string
	// Kernel is the release, such as 6.1.0-28-amd64.
	Kernel string
	// OS, OSVersion and OSLike are ID, VERSION_ID and ID_LIKE of os-release.
	OS        string
	OSVersion string
	OSLike    []string
	CPUs      int
	// Memory is in bytes.
	Memory int64
}

var factsScript = sh.Read(scripts, "facts")

func readFacts(ctx context.Context, conn *remote.Conn) (Facts, error) {
	out, err := conn.Run(ctx, remote.Command{Script: factsScript})
	if err != nil {
		return Facts{}, fmt.Errorf("reading facts: %w", err)
	}
	lines := strings.Split(string(out.Stdout), "\n")
	uname := strings.Fields(lines[0])
	if len(lines) < 6 || len(uname) != 3 {
		return Facts{}, fmt.Errorf("cannot read facts; the host needs Linux with coreutils%s", transcript(factsScript, out, nil))
	}
	cpus, _ := strconv.Atoi(lines[1])
	kib, _ := strconv.ParseInt(lines[2], 10, 64)
	return Facts{
		Hostname: uname[0], Kernel: uname[1], Arch: goArch(uname[2]),
		CPUs: cpus, Memory: kib << 10,
		OS: lines[3], OSVersion: lines[4], OSLike: strings.Fields(lines[5]),
	}, nil
}

func goArch(machine string) string {
	switch machine {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return machine
}
