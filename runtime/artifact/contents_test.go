package artifact

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"aead.dev/minisign"
	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/kubekeel/kubekeel/runtime/config"
)

func keyPair() (public string, sign func(*Builder)) {
	pub, private, err := minisign.GenerateKey(nil)
	must(0, err)
	return string(must(pub.MarshalText())), func(b *Builder) {
		b.Sign(func(index []byte) []byte { return minisign.Sign(private, index) })
	}
}

func TestSignatures(t *testing.T) {
	ours, sign := keyPair()
	theirs, _ := keyPair()
	data := buildWith(t, sign, sampleVersions, sampleItems...)
	signed, unsigned := save(t, data), save(t, sample(t))
	if err := open(t, signed).VerifySignatures(theirs, ours); err != nil {
		t.Fatal(err)
	}
	signers := open(t, signed, unsigned).Signers()
	if len(signers[0]) != 16 || signers[1] != "" {
		t.Errorf("signers are %q", signers)
	}

	entries := unpack(data)
	forged := withIndex(strings.Replace(entries[0].content, "3.6.5-0", "3.6.6-0", 1), entries[2:]...)
	garbled := bytes.Replace(data, []byte("untrusted comment"), []byte("something else..."), 1)
	refusal(t, open(t, signed).VerifySignatures(theirs), "another key, "+signers[0])
	refusal(t, open(t, signed).VerifySignatures(), "another key")
	refusal(t, open(t, signed, unsigned).VerifySignatures(ours), unsigned+": it has no signature")
	refusal(t, open(t, save(t, forged)).VerifySignatures(ours), "altered after signing")
	refusal(t, open(t, save(t, garbled)).VerifySignatures(ours), "unreadable")
	if err := open(t, signed).VerifySignatures("nonsense"); err == nil {
		t.Error("took nonsense for a key")
	}
}

func TestDeltaLeavesOutWhatTheBaseHolds(t *testing.T) {
	base := save(t, build(t, sampleVersions, kubeadm, pause))
	data := buildWith(t, func(b *Builder) { b.Omit(open(t, base)) }, sampleVersions, sampleItems...)
	if bytes.Contains(data, []byte(sharedLayer)) {
		t.Error("the delta holds a layer of the base")
	}
	delta := save(t, data)
	var held []Item
	for _, e := range open(t, delta).Contents() {
		if e.Held {
			held = append(held, e.Item)
		}
	}
	if !slices.Equal(held, []Item{chart.key()}) {
		t.Errorf("the delta alone holds %v", held)
	}
	refusal(t, open(t, delta).VerifyAll(t.Context()), "kubeadm", "together with its base")
	both := open(t, base, delta)
	if err := both.VerifyAll(t.Context()); err != nil {
		t.Error(err)
	}
	checkSample(t, both)
}

func TestCycloneDXListsTheContents(t *testing.T) {
	entries := unpack(sample(t))
	i := slices.IndexFunc(entries, func(e entry) bool { return e.name == sbomName })
	var bom cdx.BOM
	must(0, cdx.NewBOMDecoder(strings.NewReader(entries[i].content), cdx.BOMFileFormatJSON).Decode(&bom))
	var got []string
	for _, c := range *bom.Components {
		got = append(got, string(c.Type)+" "+c.Name+" "+c.Version)
	}
	want := []string{"file metallb 0.15.2", "application kubeadm v1.34.3", "container docker.io/library/busybox 1", "container registry.k8s.io/pause 3.10.1"}
	if !slices.Equal(got, want) {
		t.Errorf("components are %q", got)
	}
}

func TestNamesNeverChange(t *testing.T) {
	for want, item := range map[string]Item{
		"chart addons/7c7a81c986cf/app 1.2.3":                RepoChart(config.Chart{Repo: "https://charts.example.test/", Name: "app", Version: "1.2.3"}),
		"chart addons/7c7a81c986cf/app latest":               RepoChart(config.Chart{Repo: "https://charts.example.test", Name: "app"}),
		"chart addons/7c7a81c986cf/app range-4673101a07dd":   RepoChart(config.Chart{Repo: "https://charts.example.test", Name: "app", Version: "^1.2"}),
		"file a_b.yaml 3f61130c58d1":                         URLFile("https://user:pw@example.test/x/a%20b.yaml?ref=1"),
		"package debian/chrony_1_3a4.3_amd64.deb 12 (amd64)": OSPackage("debian", "12", "amd64", "chrony_1%3a4.3_amd64.deb"),
	} {
		if item.String() != want {
			t.Errorf("got %s, want %s", item, want)
		}
	}
}
