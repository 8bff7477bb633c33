//go:build !linux

package remote

import (
	"errors"
	"os/exec"
)

func detach(*exec.Cmd) error { return errors.New("only a Linux machine can be a local host") }
