package action_test

import (
	"fmt"
	"os"
	"text/template"

	"github.com/kubekeel/kubekeel/core/action"
)

func ExampleTemplate_Render() {
	conf := action.Template{Template: template.Must(template.New("conf").Parse("port = {{ . }}\n")), Data: 8080, Dest: "/etc/site.conf"}
	text, _ := conf.Render()
	os.Stdout.Write(text)
	// Output: port = 8080
}

func ExampleDiff() {
	fmt.Print(action.Diff("/etc/site.conf", "port = 80\n", "port = 8080\n"))
	// Output:
	// --- /etc/site.conf
	// +++ /etc/site.conf
	// @@ -1 +1 @@
	// -port = 80
	// +port = 8080
}
