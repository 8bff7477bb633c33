package export

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

func planOf(t *testing.T, w Wish, components string) (v artifact.Versions, warnings string) {
	t.Helper()
	var err error
	w.Manifest, err = config.ParseManifest("m.yaml", []byte("kind: Manifest\nspec: {components: {"+components+"}}"))
	expect.NoError(t, err)
	p, err := w.Plan(func(text string) { warnings += text })
	expect.NoError(t, err)
	return p.Versions[0], warnings
}

func version(t *testing.T, text string) config.Version {
	t.Helper()
	v, err := config.ParseVersion(text)
	expect.NoError(t, err)
	return v
}

func TestEveryComponentHasAFloor(t *testing.T) {
	own, _ := planOf(t, Wish{}, "")
	for _, c := range []struct {
		floor
		below string
	}{
		{containerdFloor, "1.7.13"}, {runcFloor, "v1.0.3"}, {cniFloor, "v0.9.1"}, {etcdFloor, "v3.4.13"}, {etcdFloor, "3.5.10-0"},
		{helmFloor, "v3.15.4"}, {registryFloor, "2"}, {metalLBFloor, "0.12.1"}, {calicoFloor, "v3.23.2"}, {flannelFloor, "v0.12.0"}, {ciliumFloor, "v1.11.7"},
	} {
		stating := func(version string) string {
			if c.floor == containerdFloor {
				return fmt.Sprintf("containerRuntimes: [{type: containerd, version: %q}]", version)
			}
			return fmt.Sprintf("%s: {version: %q}", c.key, version)
		}
		v, warnings := planOf(t, Wish{}, stating(c.below))
		expect.Equal(t, v, own)
		expect.Contains(t, warnings, "components."+c.key+".version is "+c.below, c.oldest, "Remove the version")

		for _, good := range []string{version(t, c.oldest).String(), "9.0.0-rc.1"} {
			v, warnings = planOf(t, Wish{}, stating(good))
			expect.Contains(t, fmt.Sprint(v), strings.TrimPrefix(good, "v"))
			expect.Equal(t, warnings, "")
		}
	}
}

func TestHopsAreCurrentPatches(t *testing.T) {
	o, err := NewOnline(Store(t.TempDir()), &config.Cluster{}, &Exporter{})
	expect.NoError(t, err)
	expect.Equal(t, fmt.Sprint(o.Releases()), "[v1.31.14 v1.32.13 v1.33.13 v1.34.13 v1.35.12 v1.36.8 v1.37.3]")

	// A site that has imported a hop may have no way to download a newer one.
	imported := version(t, "v1.34.3")
	offered := slices.DeleteFunc(withCurrentPatches([]config.Version{imported}), func(v config.Version) bool { return v.Minor() != 34 })
	expect.Equal(t, fmt.Sprint(offered), "[v1.34.3]")
}

func TestWarnsOfAFirstReleaseOnTheWay(t *testing.T) {
	_, warnings := planOf(t, Wish{Kubernetes: []string{"v1.35.0", "v1.36.8"}}, "")
	expect.Contains(t, warnings, "pass through v1.35.0", "export v1.35.12")
	for _, releases := range [][]string{{"v1.34.3", "v1.35.0"}, {"v1.35.0", "v1.35.4", "v1.36.8"}} {
		_, warnings = planOf(t, Wish{Kubernetes: releases}, "")
		expect.Equal(t, warnings, "")
	}
}

// etcd's guides want 3.5.32 before 3.6, and 3.6.11 before 3.7.
func TestEtcdCanFollowEveryHop(t *testing.T) {
	leavesFrom := map[int]config.Version{5: version(t, "3.5.32"), 6: version(t, "3.6.11")}
	for i, m := range minors[1:] {
		from, to := version(t, strings.TrimSuffix(minors[i].etcd, "-0")), version(t, strings.TrimSuffix(m.etcd, "-0"))
		oldest, known := leavesFrom[from.Minor()]
		staysInLine := to.Minor() == from.Minor() && to.Compare(from) >= 0
		stepsUp := to.Minor() == from.Minor()+1 && known && from.Compare(oldest) >= 0
		if !staysInLine && !stepsUp {
			t.Errorf("the hop to 1.%d takes etcd from %s to %s", m.minor, from, to)
		}
	}
}
