package encryption

import "embed"

//go:embed sh
var scripts embed.FS
