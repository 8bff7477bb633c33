package cis

import "embed"

//go:embed sh
var scripts embed.FS
