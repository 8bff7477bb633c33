package lastwords

import (
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestIn(t *testing.T) {
	for log, want := range map[string]string{
		`{"level":"fatal","msg":"discovery failed","error":"no \"dir\""}`:                                                                              `discovery failed: no "dir"`,
		"Error: long ago\na.service: Main process exited\nStarted a.service.\nthis time\na.service: Main process exited\nStarted a.service.\nstarting": "this time",
		`E1229 18:00:01.1 1 kubelet.go:9] "Failed to start" err="no \"memory\""`:                                                                       `Failed to start: no "memory"`,
		"":                           "",
		"Error: unknown flag: --x\n": "unknown flag: --x",
		`E1229 18:00:01.123456     812 run.go:72] "command failed" err="failed to parse kubelet flag: unknown flag: --max-pdos"` +
			"\nkubelet.service: Main process exited, code=exited\nkubelet.service: Failed with result 'exit-code'.": "failed to parse kubelet flag: unknown flag: --max-pdos",
		"I1229 starting\npanic: bad mode\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:1 +0x1\n":                               "panic: bad mode",
		"flag provided but not defined: -x\nUsage:\n\n  etcd [flags]\n":                                                                 "flag provided but not defined: -x",
		"E1229 18:00:01.1 1 run.go:72] \"command failed\" err=<\n\tfirst\n\tsecond\n >\nlater":                                          "first second",
		`E1229 18:00:01.1 1 run.go:72] "command failed" err="plugin \"A\" is unknown"`:                                                  `plugin "A" is unknown`,
		"Error: the first start\nStarted etcd.service.\nError: the second\n":                                                            "the second",
		"Error: long ago\na.service: Main process exited\nserving\na.service: Control process exited, status=1\nThis usually indicates": "a.service: Control process exited, status=1",
		"something odd\nStopped etcd.service - etcd.\netcd.service: Deactivated\n":                                                      "something odd",
	} {
		expect.Equal(t, In(log), want)
	}
}
