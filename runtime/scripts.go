package runtime

import "embed"

//go:embed sh
var scripts embed.FS
