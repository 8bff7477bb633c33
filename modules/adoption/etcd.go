package adoption

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// These say who a member is, and are kk's to write. KubeKey's last two are of the v2 API, at which etcd 3.6 exits.
var structural = regexp.MustCompile(`^(ETCDCTL_.*|ETCD_(NAME|DATA_DIR|INITIAL_.*|ADVERTISE_CLIENT_URLS|LISTEN_(CLIENT|PEER)_URLS|(PEER_)?(TRUSTED_CA_FILE|CERT_FILE|KEY_FILE|CLIENT_CERT_AUTH)|PROXY|ENABLE_V2))$`)

// parseEnv reads a file for systemd's EnvironmentFile, or the assignments of a script.
func parseEnv(text string) (vars []config.Arg) {
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(name, "#") {
			vars = append(vars, config.Arg{Name: name, Value: strings.Trim(value, `"'`)})
		}
	}
	return vars
}

// etcdHosts are those that run the service as KubeKey lays it out.
func (e Evidence) etcdHosts() []*Host {
	return e.those(func(h *Host) bool {
		return origin.ValueOf(parseEnv(h.EtcdEnv), "ETCD_TRUSTED_CA_FILE") == etcdkind.CAPath
	})
}

func (d *Description) describeEtcd() {
	e, api := &d.Settings.Etcd, d.first.Pod(apiServer)
	switch members, pod := d.etcdHosts(), d.first.Pod("etcd"); {
	case pod.Name != "":
		e.Type, e.DataDir, d.EtcdImage = config.EtcdKubeadm, d.first.etcdPodData(), pod.Image
		var stated []config.Arg
		for _, v := range d.file.Etcd.ExtraArgs {
			stated = append(stated, config.Arg{Name: strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(v.Name, "ETCD_")), "_", "-")})
		}
		var vars []config.Arg
		for _, arg := range d.chosenFlags("etcd", stated) {
			vars = append(vars, config.Arg{Name: "ETCD_" + strings.ToUpper(strings.ReplaceAll(arg.Name, "-", "_")), Value: arg.Value})
		}
		e.ExtraArgs = tuningIn(vars)
	case len(members) > 0:
		d.describeService(members)
	default:
		e.Type, e.External.Endpoints = config.EtcdExternal, strings.Split(api.flag("etcd-servers"), ",")
		d.EtcdClient = origin.Trust{CA: d.first.Named[api.flag("etcd-cafile")], Cert: d.first.Named[api.flag("etcd-certfile")], Key: d.first.Named[api.flag("etcd-keyfile")]}
		d.unmanaged("etcd at %s, with its upgrades and its backups.", api.flag("etcd-servers"))
		d.unexpressed("The API server's certificates for etcd are not in the file. kk adopt takes them from %s.", d.first.Name)
	}
}

func (d *Description) describeService(members []*Host) {
	e, vars := &d.Settings.Etcd, parseEnv(members[0].EtcdEnv)
	port := func(name string) int {
		first, _, _ := strings.Cut(origin.ValueOf(vars, name), ",")
		return number(first[strings.LastIndexByte(first, ':')+1:], 0)
	}
	e.Type, e.DataDir = config.EtcdKubeKey, origin.ValueOf(vars, "ETCD_DATA_DIR")
	e.Port, e.PeerPort, e.ExtraArgs = port("ETCD_ADVERTISE_CLIENT_URLS"), port("ETCD_INITIAL_ADVERTISE_PEER_URLS"), tuningIn(vars)
	script := parseEnv(members[0].BackupScript)
	e.BackupDir, _, _ = strings.Cut(origin.ValueOf(script, "BACKUP_DIR"), "/etcd-$(")
	e.Backups = number(origin.ValueOf(script, "KEEPBACKUPNUMBER"), 0)
	for _, other := range members[1:] {
		if !slices.Equal(tuningIn(parseEnv(other.EtcdEnv)), e.ExtraArgs) {
			d.replaced("etcd on %s has other settings than on %s, and gets those.", other.Name, members[0].Name)
		}
	}
	if origin.ValueOf(vars, "ETCD_ENABLE_V2") == "true" {
		d.replaced("etcd's v2 API goes with the first upgrade.")
	}
}

// tuningIn returns the last value of each variable that is the user's to choose.
func tuningIn(vars []config.Arg) (items []string) {
	for _, v := range vars {
		value := origin.ValueOf(vars, v.Name)
		if v.Name == "ETCD_AUTO_COMPACTION_RETENTION" && origin.ValueOf(vars, "ETCD_AUTO_COMPACTION_MODE") != "revision" {
			value = origin.InHours(value)
		}
		if item := v.Name + "=" + value; !structural.MatchString(v.Name) && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
