// Package filemode converts between Go's flags for setuid, setgid and sticky, and the octal bits of Unix.
package filemode

import "io/fs"

var special = [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}

// WithFlags returns the permissions of a mode, with its special bits as Go's flags. It takes them in either form.
func WithFlags(mode fs.FileMode) fs.FileMode {
	flagged := mode.Perm()
	for i, flag := range special {
		if mode&(flag|0o1000<<i) != 0 {
			flagged |= flag
		}
	}
	return flagged
}

// Unix is [WithFlags] with the special bits as chmod takes them.
func Unix(mode fs.FileMode) uint32 {
	unix := uint32(mode) & 0o7777
	for i, flag := range special {
		if mode&flag != 0 {
			unix |= 0o1000 << i
		}
	}
	return unix
}
