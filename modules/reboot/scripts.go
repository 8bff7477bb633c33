package reboot

import "embed"

//go:embed sh
var scripts embed.FS
