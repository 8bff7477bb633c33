package survey

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
)

func TestNewerStoredSettingsAreRefused(t *testing.T) {
	stored := kube.ConfigMap{Data: map[string]string{"format": "2"}}
	stored.Metadata.Name = "kubekeel"
	_, err := parseLive(nil, []kube.ConfigMap{stored})
	expect.Error(t, err, `format "2"`, "A newer kk")
}
