package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

func init() { register("artifact", artifactInspectCommand) }

// listing is the JSON of inspect.
type listing struct {
	Artifacts []listedArtifact    `json:"artifacts,omitempty"`
	Versions  []artifact.Versions `json:"versions"`
	Items     []listedItem        `json:"items"`
}

type listedArtifact struct {
	Path string `json:"path"`
	// Signer is the key that the artifact names; only --verify-key checks it.
	Signer string `json:"signer,omitempty"`
}

type listedItem struct {
	Kind    artifact.Kind  `json:"kind"`
	Name    string         `json:"name"`
	Version string         `json:"version,omitempty"`
	Arch    string         `json:"arch,omitempty"`
	Size    int64          `json:"size,omitempty"`
	Digest  string         `json:"digest,omitempty"`
	URL     string         `json:"url,omitempty"`
	Check   artifact.Check `json:"check,omitempty"`
	Extra   bool           `json:"extra,omitempty"`
	Held    bool           `json:"held"`
}

func artifactInspectCommand(a *app) *cobra.Command {
	var from artifactFlags
	cmd := &cobra.Command{
		Use:   "inspect -a FILE",
		Short: "List what an artifact holds",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			b, err := from.open()
			if err != nil {
				return err
			}
			defer b.Close()
			l := list(b, from.paths)
			if a.json {
				return a.printJSON(l)
			}
			return a.printListing(l, len(from.keys) > 0)
		},
	}
	from.add(cmd)
	return cmd
}

func list(b *artifact.Bundle, paths []string) listing {
	l := listing{Versions: []artifact.Versions{}, Items: []listedItem{}}
	for i, signer := range b.Signers() {
		l.Artifacts = append(l.Artifacts, listedArtifact{paths[i], signer})
	}
	for _, release := range b.Releases() {
		v, _ := b.Versions(release.String()) // it is there
		l.Versions = append(l.Versions, v)
	}
	for _, e := range b.Contents() {
		l.Items = append(l.Items, listedItem{e.Kind, e.Name, e.Version, e.Arch, e.Size, e.Digest, e.Origin.URL, e.Origin.Check, e.Extra, e.Held})
	}
	return l
}

func (a *app) printListing(l listing, signaturesChecked bool) error {
	for _, f := range l.Artifacts {
		signature := "not signed"
		if signaturesChecked {
			signature = "signed by key " + f.Signer
		} else if f.Signer != "" {
			signature = "claims to be signed by key " + f.Signer + "; --verify-key checks that"
		}
		fmt.Fprintf(a.stdout, "%s: %s\n", report.Printable(f.Path), signature)
	}
	for _, v := range l.Versions {
		fmt.Fprintf(a.stdout, "Kubernetes %s, with etcd %s, CoreDNS %s and pause %s\n", v.Kubernetes, v.Etcd, v.CoreDNS, v.Pause)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nKIND\tNAME\tVERSION\tARCH\tSIZE\tNOTE")
	for _, i := range l.Items {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", i.Kind, i.Name, i.Version, i.Arch, download.Size(i.Size), i.note())
	}
	return table.Flush()
}

func (i listedItem) note() string {
	switch {
	case !i.Held:
		return "needs the base, or was cut off"
	case i.Check == artifact.CheckNone:
		return "no checksum was published"
	case i.Check == artifact.CheckPinned:
		return "checksum pinned"
	case i.Extra:
		return "for workloads"
	}
	return ""
}
