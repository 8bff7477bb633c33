//go:build bench

package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

const mib = 1 << 20

// largeFile writes bytes that do not compress, and a pipeline that copies them.
func largeFile(t *testing.T, size int64) (path, pipeline string) {
	dir := t.TempDir()
	f, err := os.Create(filepath.Join(dir, "large"))
	expect.NoError(t, err)
	_, err = io.CopyN(f, rand.NewChaCha8([32]byte{}), size)
	expect.NoError(t, err)
	expect.NoError(t, f.Sync())
	expect.NoError(t, f.Close())
	return f.Name(), write(t, dir, "copy.yaml",
		"apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  modules:\n  - name: large\n    tasks:\n    - {name: copy, copy: {src: large, dest: /srv/large}}\n")
}

func TestEngineAgainstSCP(t *testing.T) {
	f := startHosts(t, 1)
	s := f.Servers[0]
	path, pipeline := largeFile(t, 128*mib)
	kk := kkRun(t, f, pipeline)
	scp := func() cost {
		return measure(t, exec.Command("scp", "-F", "none", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
			"-o", "IdentitiesOnly=yes", "-i", s.KeyPath, "-P", strconv.Itoa(f.Port(0)), path, "root@"+s.Address+":/srv/large"))
	}
	send := func(tool func() cost) cost {
		s.Sh("rm -rf /srv/large /var/lib/kubekeel")
		c := tool()
		expect.NoError(t, exec.Command("cmp", path, s.Path("/srv/large")).Run())
		return c
	}
	var kks, scps []cost
	// In turns, so that a passing load falls on both.
	for range 2**rounds + 1 {
		kks, scps = append(kks, send(kk)), append(scps, send(scp))
	}
	t.Logf("128 MiB: kk %s; scp %s", median(kks), median(scps))
	atMost(t, "kk's time over scp's", median(kks).over(median(scps)), 1.15)
}

func TestEngineAgainstRsync(t *testing.T) {
	f := startHosts(t, 1)
	s, dir := f.Servers[0], t.TempDir()
	for i := range 5000 {
		folder := filepath.Join(dir, "site", fmt.Sprint(i/100))
		expect.NoError(t, os.MkdirAll(folder, 0o755))
		write(t, folder, fmt.Sprint(i, ".conf"), conf(fmt.Sprint(i), "8080"))
	}
	kk := kkRun(t, f, write(t, dir, "copy.yaml",
		"apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  modules:\n  - name: site\n    tasks:\n    - {name: copy, copy: {src: site, dest: /srv/site}}\n"))
	rsync := func() cost {
		ssh := fmt.Sprintf("ssh -F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes -i %s -p %d", s.KeyPath, f.Port(0))
		return measure(t, exec.Command("rsync", "-a", "-e", ssh, dir+"/site/", "root@"+s.Address+":/srv/site"))
	}
	var costs [2][2][]cost
	for range 2**rounds + 1 {
		for i, tool := range []func() cost{kk, rsync} {
			s.Sh("rm -rf /srv/site /var/lib/kubekeel")
			costs[i][0] = append(costs[i][0], tool())
			costs[i][1] = append(costs[i][1], tool())
			expect.NoError(t, exec.Command("diff", "-r", dir+"/site", s.Path("/srv/site")).Run())
		}
	}
	for i, files := range []string{"new", "unchanged"} {
		t.Logf("5,000 %s files: kk %s; rsync %s", files, median(costs[0][i]), median(costs[1][i]))
		atMost(t, "kk's time over rsync's", median(costs[0][i]).over(median(costs[1][i])), 2)
	}
}

func TestEngineMemoryWithFileSize(t *testing.T) {
	f := startHosts(t, 1)
	send := func(size int64) cost {
		_, pipeline := largeFile(t, size)
		c := kkRun(t, f, pipeline)()
		expect.Equal(t, f.Servers[0].Sh("stat -c %s /srv/large; rm /srv/large"), fmt.Sprint(size))
		return c
	}
	small, large := send(128*mib), send(1024*mib)
	t.Logf("128 MiB: %s; 1 GiB: %s", small, large)
	atMost(t, "growth of memory, for 8 times the file", large.megabytes/small.megabytes, 1.25)
}

// The hosts already have the file, so all that is read of it is read to hash it.
func TestEngineHashesOnce(t *testing.T) {
	const size = 32 * mib
	f := startHosts(t, *fewHosts)
	_, path := largeFile(t, size)
	kkRun(t, f, path)()

	c, err := config.Load(f.File(), config.Options{HostsOnly: true})
	expect.NoError(t, err)
	file, err := pipelinefile.Load(path, c, pipelinefile.Options{})
	expect.NoError(t, err)
	rt, before := f.Runtime(), bytesRead(t)
	summary, err := file.Pipeline(rt, pipeline.Options{}).Run(t.Context(), rt, pipeline.Options{})
	expect.NoError(t, err)
	expect.Equal(t, summary.OK, *fewHosts)
	atMost(t, fmt.Sprintf("times the file is read, for %d hosts", *fewHosts), (bytesRead(t)-before)/size, 1.1)
}

func bytesRead(t *testing.T) (n float64) {
	text, err := os.ReadFile("/proc/self/io")
	expect.NoError(t, err)
	_, err = fmt.Fscanf(strings.NewReader(string(text)), "rchar: %f", &n)
	expect.NoError(t, err)
	return n
}
