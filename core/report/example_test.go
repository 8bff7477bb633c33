package report_test

import (
	"context"
	"os"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// A pipeline gives each task a context like this one.
func ExampleStream() {
	var secrets secret.Mask
	secrets.Add(secret.New("hunter2"))
	stream := report.NewStream(&secrets, report.JSON(os.Stdout))

	ctx := stream.At(context.Background(), report.Step{Module: "db", Task: "login", Host: "node1"})
	report.Warnf(ctx, "the password %s is weak", "hunter2")
	// Output: {"event":"warning","module":"db","task":"login","host":"node1","message":"the password *** is weak"}
}
