package artifact

import (
	"bytes"
	"net/url"
	"path"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

// cycloneDX lists the contents for scanners and auditors. It has no time or
// serial number, so that it repeats.
func (x index) cycloneDX() ([]byte, error) {
	components := []cdx.Component{}
	for _, f := range x.Files {
		components = append(components, f.entry().component())
	}
	for _, s := range x.Images {
		components = append(components, s.entry().component())
	}
	bom := cdx.NewBOM()
	bom.Components = &components
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}

func (e Entry) component() cdx.Component {
	c := cdx.Component{BOMRef: e.String(), Type: cdx.ComponentTypeFile, Name: e.Name, Version: e.Version, Hashes: sha256Hash(e.Digest)}
	properties := []cdx.Property{{Name: "kubekeel:kind", Value: string(e.Kind)}}
	if e.Arch != "" {
		properties = append(properties, cdx.Property{Name: "kubekeel:arch", Value: e.Arch})
	}
	switch e.Kind {
	case KindProgram:
		c.Type = cdx.ComponentTypeApplication
	case KindImage:
		c.Type, c.Name = cdx.ComponentTypeContainer, repository(e.Name)
		tagged, _, _ := strings.Cut(e.Name, "@")
		c.Version = strings.TrimPrefix(tagged[len(c.Name):], ":")
		qualifiers := url.Values{"arch": {e.Arch}, "repository_url": {c.Name}}
		if c.Version != "" {
			qualifiers.Set("tag", c.Version)
		}
		c.PackageURL = "pkg:oci/" + path.Base(c.Name) + "@" + url.QueryEscape(e.Digest) + "?" + qualifiers.Encode()
	}
	if e.Origin != (Origin{}) {
		c.ExternalReferences = &[]cdx.ExternalReference{{Type: cdx.ERTypeDistribution, URL: e.Origin.URL, Hashes: sha256Hash(e.Origin.SHA256)}}
		properties = append(properties, cdx.Property{Name: "kubekeel:check", Value: string(e.Origin.Check)})
	}
	c.Properties = &properties
	return c
}

func sha256Hash(digest string) *[]cdx.Hash {
	return &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: strings.TrimPrefix(digest, digestPrefix)}}
}
