//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

const installRuns = 3

// sameWork stops kk where the plain script stops: at CoreDNS, with no cache.
const sameWork = "kubernetes: {nodelocaldns: false}"

func reboot(t *testing.T, l *harness.Lab) {
	l.Do(t, "up", "3")
	expect.NoError(t, os.RemoveAll(l.WorkDir))
}

// create measures kk create cluster, and says where its time went.
func create(t *testing.T, l *harness.Lab, file string) cost {
	c := measure(t, l.KKCommand(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t)))
	logs, err := filepath.Glob(filepath.Join(l.WorkDir, "logs", "*"))
	expect.NoError(t, err)
	text, err := os.ReadFile(slices.Max(logs))
	expect.NoError(t, err)
	t.Logf("%v, of which kubeadm's own %v; %s", c, kubeadmsTime(t, string(text)), regexp.MustCompile(`slowest: .*`).Find(text))
	return c
}

// kubeadmsTime adds init and the slowest join, in a log of kk's.
func kubeadmsTime(t *testing.T, log string) (sum time.Duration) {
	for _, task := range []string{"init/kubeadm", "join/kubeadm"} {
		var slowest time.Duration
		for _, m := range regexp.MustCompile(task+`: changed \((.*)\)`).FindAllStringSubmatch(log, -1) {
			took, err := time.ParseDuration(m[1])
			expect.NoError(t, err)
			slowest = max(slowest, took)
		}
		sum += slowest
	}
	return sum
}

// race times kk and the plain script in turns, each on fresh hosts behind links of this rate.
func race(t *testing.T, rate string) (kk, script cost) {
	l := harness.Up(t, 3)
	c, err := config.Load(l.Config(t, sameWork), config.Options{})
	expect.NoError(t, err)
	folder := unpack(t, c)
	boot := func() {
		reboot(t, l)
		if rate != "" {
			// The workstation's one link carries the bytes for all hosts.
			l.Do(t, "exec", "--", "tc", "qdisc", "add", "dev", "br0", "root", "tbf", "rate", rate, "burst", "128k", "latency", "50ms")
		}
	}
	var kks, scripts []cost
	for range installRuns {
		boot()
		scripts = append(scripts, measure(t, harness.Command("exec", "--", "bash", "testdata/plain.sh", folder, c.Hosts[0].PrivateKeyPath,
			c.Hosts[0].Address, c.Hosts[1].Address, c.Hosts[2].Address)))
		boot()
		kks = append(kks, create(t, l, l.Config(t, sameWork)))
	}
	t.Logf("kk: %v\nscript: %v", kks, scripts)
	return median(kks), median(scripts)
}

func TestInstall(t *testing.T) {
	kk, script := race(t, "")
	atMost(t, "kk over the plain script", kk.over(script), 0.45)
	atMost(t, "kk's memory in MB", kk.megabytes, 150)
}

func TestInstallAt100Mbit(t *testing.T) {
	kk, script := race(t, "100mbit")
	atMost(t, "kk over the plain script at 100 Mbit/s", kk.over(script), 0.75)
}

// received returns the bytes that the workstation has sent to a host over SSH.
func received(t *testing.T, l *harness.Lab, node string) float64 {
	counter := regexp.MustCompile(`bytes (\d+)`).FindStringSubmatch(l.Do(t, "exec", "--", "nft", "list", "counter", "ip", "bench", node))
	n, err := strconv.ParseFloat(counter[1], 64)
	expect.NoError(t, err)
	return n
}

func countBytes(t *testing.T, l *harness.Lab, nodes ...string) {
	rules := "add table ip bench; flush table ip bench; add chain ip bench out { type filter hook output priority 0; }"
	for _, node := range nodes {
		rules += fmt.Sprintf("; add counter ip bench %[1]s; add rule ip bench out ip daddr %s counter name %[1]s", node, harness.Address(node))
	}
	l.Do(t, "exec", "--", "nft", rules)
}

// written lists kk's files on a host that have been written since the host's /run/since.
func written(t *testing.T, l *harness.Lab, node string) []string {
	return strings.Fields(l.SSH(t, node, "find /etc /usr/local /opt /root -type f -cnewer /run/since | sort"))
}

func TestSecondRun(t *testing.T) {
	l := harness.Up(t, 3)
	var firsts, seconds []cost
	for range installRuns {
		reboot(t, l)
		file := l.Config(t, "loadBalancer: {type: metallb}")
		firsts = append(firsts, create(t, l, file))
		countBytes(t, l, "node1")
		l.SSH(t, "node1", "touch /run/since")
		seconds = append(seconds, create(t, l, file))
		t.Logf("the second run sent the master %.0f kB, and wrote %v", received(t, l, "node1")/1e3, written(t, l, "node1"))
		expect.Equal(t, len(written(t, l, "node1")), 0)
		l.Create(t, file).Unchanged(t)
	}
	t.Logf("first: %v\nsecond: %v", firsts, seconds)
	atMost(t, "the second run, in seconds", median(seconds).wall.Seconds(), 3)
	atMost(t, "the second run over the first", median(seconds).over(median(firsts)), 0.02)
	atMost(t, "kk's memory in MB", median(firsts).megabytes, 150)
}

func TestAddWorker(t *testing.T) {
	l := harness.Up(t, 3)
	l.Create(t, l.Config(t, "", "--nodes", "2"))
	countBytes(t, l, "node1", "node2", "node3")
	old := []string{"node1", "node2"}
	for _, node := range old {
		l.SSH(t, node, "touch /run/since")
	}
	added := measure(t, l.KKCommand(t, "add", "nodes", "-f", l.Config(t, ""), "-a", harness.Artifact(t)))
	t.Logf("adding a worker: %v; it received %.0f MB", added, received(t, l, "node3")/1e6)
	for _, node := range old {
		files := written(t, l, node)
		t.Logf("%s received %.0f kB; written: %v", node, received(t, l, node)/1e3, files)
		if want := []string{"/etc/hosts", "/etc/kubernetes/bridge.sh"}; !slices.Equal(files, want) {
			t.Errorf("want only %v, which list the nodes", want)
		}
	}
}
