package roll

import "embed"

//go:embed sh
var scripts embed.FS
