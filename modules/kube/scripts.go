package kube

import "embed"

//go:embed sh
var scripts embed.FS
