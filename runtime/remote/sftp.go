package remote

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

var errNoSFTP = errors.New("SFTP is not available")

// An uploader is a link's SFTP session.
type uploader struct {
	once   sync.Once
	ready  chan struct{}
	client *sftp.Client // nil if the host has none

	mu    sync.Mutex
	spare []*stagingFile
}

// A stagingFile stays open and takes one small file after another.
type stagingFile struct {
	*sftp.File
	path string
}

// startUploader opens the SFTP session in the background, once.
func (l *link) startUploader() {
	u := &l.files
	u.once.Do(func() {
		u.ready = make(chan struct{})
		go func() {
			defer close(u.ready)
			client, err := l.openSFTP()
			if err != nil {
				return // the shell carries the bytes
			}
			// This also finds a server that is read-only or in a chroot.
			f, err := l.newStagingFile(client)
			if err != nil {
				client.Close()
				return
			}
			u.client = client
			u.reuse(f)
		}()
	})
}

func (l *link) openSFTP() (*sftp.Client, error) {
	proc, err := l.startSFTP()
	if err != nil {
		return nil, err
	}
	// Noise from a start-up file can look like the start of a long packet.
	timer := time.AfterFunc(l.target.Timeout, proc.release)
	defer timer.Stop()
	client, err := sftp.NewClientPipe(proc.stdout, proc.stdin, sftp.UseConcurrentWrites(true))
	if err != nil {
		proc.release()
	}
	return client, err
}

func (l *link) sftpClient() (*sftp.Client, error) {
	l.startUploader()
	<-l.files.ready
	if l.files.client == nil {
		return nil, errNoSFTP
	}
	return l.files.client, nil
}

func (l *link) newStagingFile(client *sftp.Client) (*stagingFile, error) {
	path := l.stage + "/" + rand.Text()
	f, err := client.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	return &stagingFile{f, path}, err
}

func (u *uploader) reuse(f *stagingFile) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spare = append(u.spare, f)
}

func (u *uploader) take() *stagingFile {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.spare) == 0 {
		return nil
	}
	f := u.spare[0]
	u.spare = u.spare[1:]
	return f
}

// stagingFile returns an empty one.
func (l *link) stagingFile() (*stagingFile, error) {
	client, err := l.sftpClient()
	if err != nil {
		return nil, err
	}
	if f := l.files.take(); f != nil {
		return f, nil
	}
	return l.newStagingFile(client)
}

func (f *stagingFile) fill(content []byte) error {
	if len(content) == 0 {
		return nil
	}
	_, err := f.WriteAt(content, 0)
	if err != nil {
		_ = f.Truncate(0) // frees /run, which may be what is full
	}
	return err
}

// stageLarge writes r to path. It has read nothing if it returns errNoSFTP.
func (l *link) stageLarge(path string, r io.Reader) error {
	client, err := l.sftpClient()
	if err != nil {
		return err
	}
	f, err := client.OpenFile(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return errNoSFTP
	}
	_, err = f.ReadFromWithConcurrency(r, 0)
	// A program cannot run while it is open for writing, and after a lost link it would stay so for hours.
	err = cmp.Or(err, f.Close())
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.FxCode() == sftp.ErrSSHFxFailure {
		// Version 3 of SFTP has no code for it.
		return fmt.Errorf("the host refused the data, most likely as no space is left on the device of %s: %w", path, err)
	}
	return err
}
