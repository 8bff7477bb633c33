package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	dnsLabel  = `[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?`
	labelName = `[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?`
	imagePath = `[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*`
	authority = `([A-Za-z0-9][\w.-]*|\[[0-9a-fA-F:]+\])(:\d{1,5})?`
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) }

var (
	domainPattern = whole(dnsLabel + `(\.` + dnsLabel + `)*`)
	hostPattern   = whole(`\w[\w.-]{0,252}`)
	labelValue    = whole(`|` + labelName)
	absolutePath  = whole(`(/[\pL\pN_.+@-]*)+`)
	registryName  = whole(authority + `(/` + imagePath + `)?`)
	jumpHop       = `(ssh://)?([\w][\w.@\\-]*@)?` + authority
)

// rule is what a check tag asks of one line of text. The rules keep a value
// from being read as syntax in a Corefile, a unit file, a path or a command.
type rule struct {
	ok   func(string) bool
	want string
	tidy func(string) string
}

func matches(pattern string) func(string) bool { return whole(pattern).MatchString }

func trimSlash(text string) string { return strings.TrimSuffix(text, "/") }

func trimScheme(text string) string {
	return trimSlash(strings.TrimPrefix(strings.TrimPrefix(text, "https://"), "http://"))
}

var rules = map[string]rule{
	"argument":     {ok: matches(`[^-\s]\S*`), want: "a name without spaces or a leading dash"},
	"assignment":   {ok: matches(`[^-=][^=]*=.*`), want: "key=value"},
	"chartVersion": {ok: matches(`\d+\.\d+\.\d+([-+][\w.+-]+)?`), want: "a version such as 0.15.2", tidy: func(s string) string { return strings.TrimPrefix(s, "v") }},
	"domain":       {ok: isDomain, want: "a DNS name such as k8s.example.com", tidy: func(s string) string { return strings.TrimSuffix(strings.ToLower(s), ".") }},
	"host":         {ok: isHost, want: "an IP address or a host name, without a user or port"},
	"hostKey":      {ok: matches(`SHA256:[A-Za-z0-9+/]{43}`), want: "a fingerprint as ssh-keygen -l prints it, SHA256:...", tidy: func(s string) string { return strings.TrimSuffix(s, "=") }},
	"image":        {ok: matches(`(` + authority + `/)?` + imagePath + `(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?`), want: "an image such as registry.example.com/team/app:1.0"},
	"imagePath":    {ok: matches(imagePath), want: "an image namespace in lower case, such as team", tidy: trimSlash},
	"insecureRegistry": {ok: func(s string) bool { return registryName.MatchString(s) || isPrefix(s) },
		want: "a registry such as registry.example.com:5000", tidy: trimScheme},
	"jump":       {ok: matches(jumpHop + `(,` + jumpHop + `)*`), want: "[user@]host[:port], with commas between several", tidy: func(s string) string { return strings.ReplaceAll(s, ", ", ",") }},
	"label":      {ok: matches(dnsLabel), want: "up to 63 lower-case letters, digits and dashes"},
	"labelKey":   {ok: isLabelKey, want: "a label name such as disk or example.com/disk"},
	"labelValue": {ok: labelValue.MatchString, want: "up to 63 letters, digits, dashes, dots and underscores"},
	"mirror":     {ok: func(s string) bool { return isURL(s, "http", "https") }, want: "a URL such as https://mirror.example.com", tidy: withScheme},
	"nameserver": {ok: isNameserver, want: "an IP address, with a port if it is not 53"},
	"package":    {ok: matches(`\w[\w.+:~=*-]*`), want: "one package name"},
	"bypass":     {ok: matches(`[\w.*:/\[\]-]+`), want: "one name, domain, address or network, such as .corp.example.com or 10.0.0.0/8"},
	"path":       {ok: isHostPath, want: "an absolute path below /, of letters, digits and _.+@-", tidy: trimSlash},
	"registry":   {ok: registryName.MatchString, want: "a registry such as registry.example.com:5000", tidy: trimScheme},
	"release":    {ok: func(s string) bool { return len(s) <= 53 && domainPattern.MatchString(s) }, want: "up to 53 lower-case letters, digits, dashes and dots"},
	"repo":       {ok: func(s string) bool { return isURL(s, "http", "https", "oci") }, want: "an http://, https:// or oci:// URL"},
	"rewrite":    {ok: isRewrite, want: "the arguments of one rewrite rule, such as name a.example.com b.example.com", tidy: func(s string) string { return strings.TrimPrefix(s, "rewrite ") }},
	"san":        {ok: func(s string) bool { return isAddr(s) || isDomain(strings.TrimPrefix(s, "*.")) }, want: "an IP address or a DNS name", tidy: strings.ToLower},
	"sha256":     {ok: matches(`[0-9a-f]{64}`), want: "a SHA-256 of 64 hex digits", tidy: func(s string) string { return strings.TrimPrefix(strings.ToLower(s), "sha256:") }},
	"socket":     {ok: func(s string) bool { return isHostPath(strings.TrimPrefix(s, "unix://")) }, want: "unix:// and an absolute path", tidy: func(s string) string { return "unix://" + strings.TrimPrefix(s, "unix://") }},
	"timezone":   {ok: matches(`[A-Za-z][\w+-]*(/[\w+-]+)*`), want: "a time zone such as Asia/Shanghai"},
	"url":        {ok: func(s string) bool { return isURL(s, "http", "https") }, want: "an http:// or https:// URL"},
	"user":       {ok: matches(`\w[\w.@\\$-]*`), want: "a user name"},
	"word":       {ok: matches(`\w[\w.+-]{0,127}`), want: "letters, digits, dashes, dots and underscores"},
	"zone":       {ok: isZone, want: "a DNS zone such as corp.example.com, or with a port, corp.example.com:53", tidy: strings.ToLower},
}

// check returns text in its tidy form, or says why it breaks the named rule.
func (d *decoder) check(name, text string) (string, error) {
	switch name {
	case "text":
		return lineEnds.Replace(text), nil
	case "hostsFile":
		return checkHostsFile(text)
	case "corefile":
		return text, checkCorefile(text)
	}
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("holds a line break or a control character; write it on one line")
	}
	switch {
	case name == "", name == "source" && isURL(text, "http", "https"):
		return text, nil
	case name == "local", name == "source":
		return d.localPath(text)
	}
	r, tidy := rules[name], text
	if r.tidy != nil {
		tidy = r.tidy(text)
	}
	if !r.ok(tidy) {
		return "", fmt.Errorf("%q is not allowed; expected %s", text, r.want)
	}
	return tidy, nil
}

func checkEncoding(text string) error {
	if strings.ContainsRune(text, utf8.RuneError) {
		return errors.New("is not valid UTF-8; save the file as UTF-8")
	}
	if strings.ContainsRune(text, 0) {
		return errors.New("holds a NUL character; remove it")
	}
	return nil
}

// localPath makes a path on the workstation absolute.
func (d *decoder) localPath(name string) (string, error) {
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~: %w; write the full path", err)
		}
		return filepath.Join(home, name[1:]), nil
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name), nil
	}
	return filepath.Join(d.dir, name), nil
}

func isAddr(text string) bool {
	_, err := parseAddr(text)
	return err == nil
}

func isPrefix(text string) bool {
	_, err := netip.ParsePrefix(text)
	return err == nil
}

func isDomain(text string) bool { return len(text) <= 253 && domainPattern.MatchString(text) }

// isHost takes digits and dots for a mistyped address, not for a name.
func isHost(text string) bool {
	return isAddr(text) || (hostPattern.MatchString(text) && strings.Trim(text, "0123456789.") != "")
}

func isLabelKey(text string) bool {
	prefix, name, hasPrefix := strings.Cut(text, "/")
	if !hasPrefix {
		name = text
	}
	return (!hasPrefix || isDomain(prefix)) && name != "" && labelValue.MatchString(name)
}

func isHostPath(text string) bool {
	return absolutePath.MatchString(text) && text == path.Clean(text) && text != "/"
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && slices.Contains(schemes, u.Scheme) && isHost(u.Hostname()) && !strings.ContainsAny(text, " \"'\\`<>")
}

func withScheme(text string) string {
	if strings.Contains(text, "://") {
		return text
	}
	return "https://" + text
}

func isNameserver(text string) bool {
	server := strings.TrimPrefix(strings.TrimPrefix(text, "dns://"), "tls://")
	withPort, err := netip.ParseAddrPort(server)
	return isAddr(server) || (err == nil && withPort.Addr().Zone() == "" && withPort.Port() != 0) || isHostPath(text)
}

func isZone(text string) bool {
	zone, port, hasPort := strings.Cut(text, ":")
	if n, err := strconv.ParseUint(port, 10, 16); hasPort && (err != nil || n == 0) {
		return false
	}
	return zone == "." || hostPattern.MatchString(zone) || isPrefix(zone)
}

// isRewrite allows the braces of a pattern, as in {1}, but none that opens or closes a block.
func isRewrite(text string) bool {
	words := strings.Fields(text)
	return !slices.Contains(words, "{") && !slices.Contains(words, "}") && checkCorefile(text) == nil
}

// checkCorefile makes sure that text cannot close the block that it is put in, or leave one open.
func checkCorefile(text string) error {
	depth := 0
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(corefileString.ReplaceAllString(line, "text"), "#")
		if strings.Contains(line, `"`) {
			return errors.New("has a quote that is not closed on its line; close it")
		}
		for _, word := range strings.Fields(line) {
			switch word {
			case "{":
				depth++
			case "}":
				depth--
			}
			if depth < 0 {
				return errors.New("has a } that closes nothing; remove it, and put spaces around the braces of a block")
			}
		}
	}
	if depth > 0 {
		return errors.New("has a { that is not closed; add the }")
	}
	return nil
}

var corefileString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// checkHostsFile returns the entries of a hosts file, without comments and blank lines.
func checkHostsFile(text string) (string, error) {
	var b strings.Builder
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if len(words) < 2 || !isAddr(words[0]) || slices.ContainsFunc(words[1:], func(w string) bool { return isAddr(w) || !isHost(w) }) {
			return "", fmt.Errorf("%q is not a hosts entry; write an address and then its names, one entry a line, after a |", strings.Join(words, " "))
		}
		b.WriteString(strings.Join(words, " ") + "\n")
	}
	return b.String(), nil
}
