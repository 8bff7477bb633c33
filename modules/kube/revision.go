package kube

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

const digestLabel = "kubekeel.io/digest"

// Revision is the Secret in which Helm keeps one revision of a release.
type Revision struct {
	Object
	Data struct{ Release []byte }
}

// Ours reports whether kk made the revision.
func (r Revision) Ours() bool { return r.Metadata.Labels[digestLabel] != "" }

func (r Revision) status() string { return r.Metadata.Labels["status"] }

func (r Revision) number() int {
	n, _ := strconv.Atoi(r.Metadata.Labels["version"])
	return n
}

// ChartVersion returns the version of the chart that the revision was made from.
func (r Revision) ChartVersion() (string, error) {
	var release struct {
		Chart struct{ Metadata struct{ Version string } }
	}
	if err := decodeRelease(r.Data.Release, &release); err != nil {
		return "", fmt.Errorf("reading %s: %w", r.Object, err)
	}
	return release.Chart.Metadata.Version, nil
}

// decodeRelease reads a release as Helm stores it: JSON, gzipped, in base64.
func decodeRelease[T any](stored []byte, release *T) error {
	zipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return err
	}
	return json.NewDecoder(zipped).Decode(release)
}

// LastRevision returns the newest revision of a release, or nil. An empty
// namespace means any, and prefers a release of kk's.
func (c Client) LastRevision(ctx context.Context, namespace, release string) (*Revision, error) {
	all, err := List[Revision](ctx, c, Secrets.In(namespace).Labelled("owner=helm,status notin (superseded,uninstalled),name="+release))
	if err != nil || len(all) == 0 {
		return nil, err
	}
	if ours := slices.DeleteFunc(slices.Clone(all), func(r Revision) bool { return !r.Ours() }); namespace == "" && len(ours) > 0 {
		all = ours
	}
	last := slices.MaxFunc(all, func(a, b Revision) int { return cmp.Compare(a.number(), b.number()) })
	return &last, nil
}

// markFailed unblocks a pending release in one write. Uninstalling would delete
// its CRDs, and deleting the Secret would leave its objects without an owner.
func (c Client) markFailed(ctx context.Context, r *Revision) error {
	payload, err := withStatusFailed(r.Data.Release)
	if err != nil {
		return fmt.Errorf("reading %s: %w", r.Object, err)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"status":"failed"}},"data":{"release":%q}}`, base64.StdEncoding.EncodeToString(payload))
	return c.Patch(ctx, Secrets.In(r.Metadata.Namespace).Named(r.Metadata.Name), patch)
}

func withStatusFailed(stored []byte) ([]byte, error) {
	var release, info map[string]json.RawMessage
	err := decodeRelease(stored, &release)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(release["info"], &info); err != nil || info == nil {
		return nil, errors.New("the release has no status")
	}
	info["status"] = json.RawMessage(`"failed"`)
	if release["info"], err = json.Marshal(info); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	if err := errors.Join(json.NewEncoder(zip).Encode(release), zip.Close()); err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendEncode(nil, out.Bytes()), nil
}
