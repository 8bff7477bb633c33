package preflight

import "embed"

//go:embed sh
var scripts embed.FS
