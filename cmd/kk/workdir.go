package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const workDirFormat = "1"

// createLog starts this run's log, and with the first one the work directory.
func (a *app) createLog() (*os.File, error) {
	marker, logs := filepath.Join(a.workDir, "format"), filepath.Join(a.workDir, "logs")
	text, err := os.ReadFile(marker)
	format := strings.TrimSpace(string(text))
	if format != "" && format != workDirFormat {
		return nil, fmt.Errorf("the work directory %s has format %q, and this kk knows only format %s\n  A newer kk wrote it: use that version or a later one, or name another folder with --workdir.",
			a.workDir, format, workDirFormat)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(logs, 0o700)
	}
	if err == nil && format == "" {
		err = os.WriteFile(marker, []byte(workDirFormat+"\n"), 0o600)
	}
	var log *os.File
	if err == nil {
		log, err = os.CreateTemp(logs, "kk-"+time.Now().Format("20060102-150405")+"-*.log")
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n  Name a folder that you can write to with --workdir.", err)
	}
	return log, nil
}
