package remote

import (
	"os/exec"
	"syscall"
)

// detach gives cmd a session of its own, as sshd would: the shell ends by
// signalling its whole process group.
func detach(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return nil
}
