package support

import (
	"embed"

	"github.com/kubekeel/kubekeel/internal/sh"
)

//go:embed sh
var scripts embed.FS

var partFunction = sh.Read(scripts, "part")

var hostScript = sh.Read(scripts, "host")

var clusterScript = sh.Read(scripts, "cluster")
