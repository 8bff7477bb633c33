package templates

// What kk lays over the manifests and charts of other projects.
var (
	CalicoPatch    = parse("calico-patch.yaml")
	FlannelPatch   = parse("flannel-patch.yaml")
	CiliumValues   = parse("cilium-values.yaml")
	LocalPathPatch = parse("local-path-patch.yaml")
)
