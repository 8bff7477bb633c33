package templates

// The image registry.
var (
	RegistryUnit   = parse("registry.service")
	RegistryConfig = parse("registry.yaml")
)
