package deadline

import (
	"math"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestScale(t *testing.T) {
	expect.Equal(t, Seconds(t.Context(), 500*time.Millisecond), "0.5s")
	var s Scale
	expect.NoError(t, s.Set("2.5"))
	ctx := WithScale(t.Context(), s)
	expect.Equal(t, Seconds(ctx, time.Minute), "150s")
	if d := Of(ctx, math.MaxInt64); d <= 0 {
		t.Errorf("the longest duration became %s", d)
	}
	for _, bad := range []string{"", "0", "-1", "NaN", "Inf", "101", "2x"} {
		expect.Error(t, s.Set(bad), "from 0.1 to 100")
	}
}
