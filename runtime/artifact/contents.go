package artifact

import "slices"

// Entry is what a bundle's index says of one item.
type Entry struct {
	Item
	// Size and Digest are of a file's content. For an image, Size is of all its
	// blobs and Digest of the manifest or index that its name points at.
	Size   int64
	Digest string
	Origin Origin
	// Extra marks an image for workloads.
	Extra bool
	// Held is false when some of the bytes are elsewhere, as in a delta.
	Held bool
}

// Contents lists every item, sorted. It checks no digest.
func (b *Bundle) Contents() []Entry {
	var entries []Entry
	for _, f := range b.files {
		entries = append(entries, f.entry())
	}
	for _, s := range b.images {
		entries = append(entries, s.entry())
	}
	for i, e := range entries {
		_, problem := b.locate(e.Item)
		entries[i].Held = problem == ""
	}
	slices.SortFunc(entries, func(a, b Entry) int { return compareItems(a.Item, b.Item) })
	return entries
}

func (f fileEntry) entry() Entry {
	return Entry{Item: f.item(), Size: f.Size, Digest: digestPrefix + f.SHA256, Origin: f.Origin}
}

func (s ImageSpec) entry() Entry {
	e := Entry{Item: s.item(), Digest: s.Target.Digest, Extra: s.Extra}
	for _, blob := range s.allBlobs() {
		e.Size += blob.Size
	}
	return e
}
