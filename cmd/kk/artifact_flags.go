package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// artifactFlags say which artifacts a command reads, and whose it trusts.
type artifactFlags struct {
	paths, keys []string
}

func (f *artifactFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "artifact", "a", nil, "an artifact `file`; repeat it to give a base and then its delta")
	_ = cmd.MarkFlagFilename("artifact")
	f.addKey(cmd)
}

func (f *artifactFlags) addKey(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.keys, "verify-key", nil, "demand a signature by this minisign public key, or the one in this `file`")
}

func (f *artifactFlags) open() (*artifact.Bundle, error) {
	if len(f.paths) == 0 {
		return nil, errors.New("no artifact to read\n  Give one with -a FILE.")
	}
	b, err := artifact.Open(f.paths...)
	if err != nil {
		return nil, err
	}
	if err := f.checkSignatures(b); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (f *artifactFlags) checkSignatures(b *artifact.Bundle) error {
	if len(f.keys) == 0 {
		return nil
	}
	texts := make([]string, len(f.keys))
	for i, key := range f.keys {
		switch text, err := os.ReadFile(key); {
		case err == nil:
			texts[i] = strings.TrimSpace(string(text))
		case strings.HasPrefix(key, "RW"): // as every minisign key begins
			texts[i] = key
		default:
			return fmt.Errorf("--verify-key: %w", err)
		}
	}
	err := b.VerifySignatures(texts...)
	if err != nil && !is[*artifact.Error](err) {
		return fmt.Errorf("--verify-key: %w\n  Give the .pub file that minisign -G wrote.", err)
	}
	return err
}

// downloadFlags say how the workstation reaches the outside.
type downloadFlags struct {
	command               string
	mirrors, imageMirrors []string
	caFiles               []string
}

func (f *downloadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.command, "download-cmd", "", "download files with this `command`, as in 'curl -fL -o %s %s'")
	flags.StringSliceVar(&f.mirrors, "mirror", fromEnvironment("KK_MIRROR"), "download files from this `[HOST=]URL`; or set KK_MIRROR")
	flags.StringSliceVar(&f.imageMirrors, "image-mirror", fromEnvironment("KK_IMAGE_MIRROR"), "pull images from this `[HOST=]REGISTRY`; or set KK_IMAGE_MIRROR")
	flags.StringArrayVar(&f.caFiles, "ca-file", nil, "also trust the certificate authority in this `file`")
	// A mirror's URL may hold a password, which --help must not print.
	flags.Lookup("mirror").DefValue, flags.Lookup("image-mirror").DefValue = "[]", "[]"
}

func fromEnvironment(name string) []string {
	return strings.FieldsFunc(os.Getenv(name), func(r rune) bool { return r == ',' || r == ' ' })
}

// exporter connects to nothing yet.
func (f *downloadFlags) exporter(a *app, registry config.Registry, progress download.Progress, warn func(string)) (*export.Exporter, error) {
	if err := download.CheckCommand(f.command); err != nil {
		return nil, err
	}
	mirrors, err := export.ParseMirrors(f.mirrors, f.imageMirrors, os.Getenv("KKZONE"))
	if err != nil {
		return nil, err
	}
	transport, err := download.NewTransport(f.caFiles...)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	e := &export.Exporter{
		Cache:      &download.Cache{Dir: a.cacheDir(), Client: &http.Client{Transport: transport}, Command: f.command, Progress: progress},
		Registries: client.Client{Settings: registry, CAFiles: f.caFiles},
		Mirrors:    mirrors,
	}
	e.WarnWith(warn)
	return e, nil
}

// cacheDir ends in the version of the cache's layout.
func (a *app) cacheDir() string {
	if dir := os.Getenv("KK_CACHE"); dir != "" {
		return filepath.Join(dir, "v1")
	}
	return filepath.Join(a.workDir, "cache", "v1")
}

func (a *app) store() export.Store { return export.Store(filepath.Join(a.cacheDir(), "artifacts")) }

func (a *app) progress() download.Progress {
	if a.quiet {
		return download.Quiet{Progress: download.LinesTo(a.stderr)}
	}
	if _, ok := terminal(a.stderr); ok {
		return download.Bars(a.stderr)
	}
	return download.LinesTo(a.stderr)
}

// warnOnce returns a function that prints each distinct warning.
func warnOnce(p download.Progress) func(string) {
	var seen sync.Map
	return func(text string) {
		if _, again := seen.LoadOrStore(text, true); !again {
			p.Println("warning: " + report.Printable(text))
		}
	}
}
