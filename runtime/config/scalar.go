package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

var (
	objectType   = reflect.TypeFor[Object]()
	secretType   = reflect.TypeFor[secret.Value]()
	durationType = reflect.TypeFor[time.Duration]()
	// textStructs are the structs that a file writes as one piece of text.
	textStructs = []reflect.Type{
		secretType, reflect.TypeFor[netip.Addr](), reflect.TypeFor[netip.Prefix](), reflect.TypeFor[AddressRange](),
		reflect.TypeFor[addressPair](), reflect.TypeFor[Taint](), reflect.TypeFor[Arg](), reflect.TypeFor[EnvVar](),
	}
)

func isScalar(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.String, reflect.Bool, reflect.Int, reflect.Int64:
		return true
	}
	return slices.Contains(textStructs, t)
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, at place) {
	if n.Kind != yaml.ScalarNode {
		d.errorf(at.path, "expected a single value, found %s; if it is text, put it in quotes", describe(n))
		return
	}
	if err := cmp.Or(checkEncoding(n.Value), d.parse(n.Value, v, at)); err != nil {
		d.errorf(at.path, "%v", err)
	}
}

// parse reads the text as typed, whatever type YAML would give it.
func (d *decoder) parse(raw string, v reflect.Value, at place) (err error) {
	text := strings.TrimSpace(raw)
	switch target := v.Addr().Interface().(type) {
	case *secret.Value:
		*target, err = d.secret(raw, at.path)
	case *bool:
		*target, err = parseBool(text)
	case *int, *int64:
		var n int64
		n, err = parseInt(text, at.tag)
		v.SetInt(n)
	case *time.Duration:
		*target, err = parseDuration(text, at.tag)
	case *netip.Addr:
		*target, err = parseAddr(text)
	case *netip.Prefix:
		*target, err = d.prefix(text, at.path)
	case *AddressRange:
		*target, err = ParseAddressRange(text)
	case *addressPair:
		*target, err = parseAddressPair(text)
	case *Taint:
		*target, err = parseTaint(text)
	case *Arg:
		*target, err = parseArg(text)
	case *EnvVar:
		*target, err = parseEtcdVar(text)
	default:
		if pattern := strings.TrimSuffix(at.pattern, "[]"); d.table.values[pattern] != nil {
			text, err = d.enum(text, v.String(), at.path, pattern)
		} else {
			text, err = d.check(at.tag.Get("check"), raw)
		}
		v.SetString(text)
	}
	return err
}

// enum returns the table's spelling of a value, or fallback for one that has no effect.
func (d *decoder) enum(text, fallback, path, pattern string) (string, error) {
	for _, v := range d.table.values[pattern] {
		if fold(v.path) != fold(text) {
			continue
		}
		switch v.status {
		case refused:
			if d.options.MayBeAdopted && path == "spec.kubernetes.containerManager" && v.path == string(Docker) {
				return v.path, nil
			}
			return fallback, fmt.Errorf("%s is not supported: %s", v.path, v.text)
		case ignored:
			d.warnf(path, "%s has no effect: %s", v.path, v.text)
			return fallback, nil
		case moved:
			return v.text, nil
		}
		return v.path, nil
	}
	working := d.table.working(pattern)
	if near := Nearest(text, working); near != "" {
		return fallback, fmt.Errorf("unknown value %q; did you mean %s?", text, near)
	}
	return fallback, fmt.Errorf("unknown value %q; use %s", text, oneOf(working))
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("expected true or false, found %q", text)
}

func parseInt(text string, tag reflect.StructTag) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("expected a whole number, found %q", text)
	}
	least, _ := strconv.ParseInt(tag.Get("min"), 10, 64)
	most, err := strconv.ParseInt(tag.Get("max"), 10, 64)
	switch {
	case err == nil && (n < least || n > most):
		return 0, fmt.Errorf("%d is out of range; use %d to %d", n, least, most)
	case n < least:
		return 0, fmt.Errorf("%d is too small; use %d or more", n, least)
	}
	return n, nil
}

var unitNames = map[string]string{"ms": "milliseconds", "s": "seconds", "m": "minutes", "h": "hours"}

func parseDuration(text string, tag reflect.StructTag) (time.Duration, error) {
	unit, withUnit := tag.Get("unit"), text
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		withUnit += unit
	}
	duration, err := time.ParseDuration(withUnit)
	if err != nil || duration < 0 || duration > math.MaxInt64/2 {
		return 0, fmt.Errorf("expected a number of %s, or a duration such as 90s or 5m, found %q", unitNames[unit], text)
	}
	if least, _ := time.ParseDuration(tag.Get("min") + unit); duration < least {
		return 0, fmt.Errorf("%s is too short; use %s%s or more", text, tag.Get("min"), unit)
	}
	return duration, nil
}

func (d *decoder) prefix(text, path string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix.Addr().Is4In6() {
		return netip.Prefix{}, fmt.Errorf("%q is not a network; write it as 10.233.64.0/18", text)
	}
	if prefix != prefix.Masked() {
		d.warnf(path, "%s does not start its network; it is read as %s", prefix, prefix.Masked())
	}
	return prefix.Masked(), nil
}

// addressPair is an internalAddress: "v4" or "v4,v6".
type addressPair struct {
	v4, v6 netip.Addr
}

func parseAddressPair(text string) (addressPair, error) {
	var p addressPair
	for part := range strings.SplitSeq(text, ",") {
		addr, err := parseAddr(strings.TrimSpace(part))
		slot := &p.v6
		if addr.Is4() {
			slot = &p.v4
		}
		switch {
		case err != nil:
			return addressPair{}, err
		case slot.IsValid():
			return addressPair{}, fmt.Errorf("%q has two addresses of one family; give one IPv4 address, and one IPv6 for dual stack", text)
		}
		*slot = addr
	}
	return p, nil
}

var taintEffects = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}

func parseTaint(text string) (Taint, error) {
	rest, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(rest, "=")
	i := slices.IndexFunc(taintEffects, func(e string) bool { return strings.EqualFold(e, effect) })
	if i < 0 || !isLabelKey(key) || !labelValue.MatchString(value) {
		return Taint{}, fmt.Errorf("%q is not a taint; write key=value:EFFECT or key:EFFECT, where EFFECT is %s", text, oneOf(taintEffects))
	}
	return Taint{key, value, taintEffects[i]}, nil
}

var argPattern = regexp.MustCompile(`^-{0,2}([A-Za-z0-9][\w.-]*)(?:(=| +)(\PC*))?$`)

func parseArg(text string) (Arg, error) {
	m := argPattern.FindStringSubmatch(text)
	switch {
	case m == nil:
		return Arg{}, errors.New("is not a flag; write name=value on one line")
	case m[2] == "":
		return Arg{m[1], "true"}, nil
	case strings.Contains(" "+m[3], " --"):
		return Arg{}, errors.New("holds several flags; give each its own item")
	}
	return Arg{m[1], m[3]}, nil
}

func parseEtcdVar(text string) (EnvVar, error) {
	arg, err := parseArg(text)
	if err != nil {
		return EnvVar{}, err
	}
	name := strings.NewReplacer("-", "_", ".", "_").Replace(arg.Name)
	if upper := strings.ToUpper(name); upper != name {
		name = "ETCD_" + upper
	}
	return EnvVar{name, arg.Value}, nil
}

var secretReference = regexp.MustCompile(`^\$\{(env|file):(.*)\}$`)

// secret keeps the text to the byte, or follows a reference. No message shows the text.
func (d *decoder) secret(text, path string) (secret.Value, error) {
	m := secretReference.FindStringSubmatch(text)
	switch {
	case m == nil:
		if strings.HasPrefix(text, "“") && strings.HasSuffix(text, "”") {
			d.warnf(path, `the curly quotes are taken as part of the secret; use straight ones (")`)
		}
		if strings.Contains(text, "${env:") || strings.Contains(text, "${file:") {
			d.warnf(path, "is taken as it stands; ${env:NAME} and ${file:PATH} must be the whole value")
		}
		return secret.New(text), nil
	case m[2] == "":
		return secret.Value{}, errors.New("the reference is empty; write ${env:NAME} or ${file:PATH}")
	case d.options.SkipSecrets:
		return secret.Value{}, nil
	case m[1] == "env":
		value := os.Getenv(m[2])
		if value == "" {
			return secret.Value{}, fmt.Errorf("the environment variable %s is not set, or is empty; export it", m[2])
		}
		return secret.New(value), nil
	}
	file, err := d.localPath(m[2])
	if err != nil {
		return secret.Value{}, err
	}
	data, err := readFile(file)
	if err != nil {
		return secret.Value{}, fmt.Errorf("cannot read %s: %w; check the path, which is relative to this file", file, cause(err))
	}
	value := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(data), "\ufeff"), "\n"), "\r")
	if value == "" || len(data) > maxFileSize {
		return secret.Value{}, fmt.Errorf("%s is empty or too large; it should hold the secret alone", file)
	}
	return secret.New(value), nil
}
