package images

import (
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestOutdated(t *testing.T) {
	wanted := []string{"registry.k8s.io/kube-proxy:v1.34.3", "docker.io/library/busybox:2"}
	pinned := append([]string{"registry.k8s.io/kube-proxy:v1.33.4", "docker.io/library/busybox:1", "example.com/theirs:1", "sha256:0123"}, wanted...)
	expect.Equal(t, fmt.Sprint(outdated(pinned, wanted, wanted[:1])), "[registry.k8s.io/kube-proxy:v1.33.4]")
}
