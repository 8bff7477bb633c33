package origin

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Tuning is a key of the file's etcd section, as a variable of etcd's environment.
type Tuning struct {
	Key string
	config.EnvVar
}

// TuningOf lists those keys. A value is empty where etcd keeps its own default.
func TuningOf(e config.Etcd) []Tuning {
	text := func(key, name, value string) Tuning {
		if value == "0" || value == "0s" {
			value = ""
		}
		return Tuning{"etcd." + key, config.EnvVar{Name: "ETCD_" + name, Value: value}}
	}
	number := func(key, name string, n int64) Tuning { return text(key, name, strconv.FormatInt(n, 10)) }
	return []Tuning{
		number("heartbeatInterval", "HEARTBEAT_INTERVAL", e.HeartbeatInterval.Milliseconds()),
		number("electionTimeout", "ELECTION_TIMEOUT", e.ElectionTimeout.Milliseconds()),
		number("snapshotCount", "SNAPSHOT_COUNT", int64(e.SnapshotCount)),
		text("autoCompactionRetention", "AUTO_COMPACTION_RETENTION", e.AutoCompactionRetention.String()),
		text("metrics", "METRICS", e.Metrics),
		number("quotaBackendBytes", "QUOTA_BACKEND_BYTES", e.QuotaBackendBytes),
		number("maxRequestBytes", "MAX_REQUEST_BYTES", e.MaxRequestBytes),
		number("maxSnapshots", "MAX_SNAPSHOTS", int64(e.MaxSnapshots)),
		number("maxWals", "MAX_WALS", int64(e.MaxWALs)),
		text("logLevel", "LOG_LEVEL", e.LogLevel),
	}
}

// InHours spells out the unit of a periodic compaction, which etcd takes a bare number for.
func InHours(retention string) string {
	if hours, err := strconv.Atoi(retention); err == nil {
		return (time.Duration(hours) * time.Hour).String()
	}
	return retention
}

func (f *Filling) etcd(live Etcd) {
	e := &f.Etcd
	settle(f, "etcd.type", &e.Type, live.Type)
	settleKnown(f, "etcd.port", &e.Port, live.Port)
	settleKnown(f, "etcd.peerPort", &e.PeerPort, live.PeerPort)
	settleKnown(f, "etcd.dataDir", &e.DataDir, live.DataDir)
	prefer(f, "etcd.backupDir", &e.BackupDir, live.BackupDir)
	prefer(f, "etcd.keepBackupNumber", &e.KeepBackupNumber, live.Backups)
	if live.Type == config.EtcdExternal {
		e.External.Endpoints = f.names("etcd.external.endpoints", e.External.Endpoints, live.External.Endpoints)
		return
	}

	const key = "etcd.extraArgs"
	var extra []config.Arg
	for _, v := range e.ExtraArgs {
		extra = append(extra, config.Arg(v))
	}
	rest := slices.Clone(live.ExtraArgs)
	for _, t := range TuningOf(*e) {
		has := ValueOf(ParseFlags(rest), t.Name)
		isStated := f.States(t.Key) && ValueOf(extra, t.Name) == ""
		// KubeKey gives these to its service only.
		if isStated && live.Type == config.EtcdKubeKey {
			f.differ(t.Key, has, t.Value)
		}
		if isStated || (has == t.Value && ValueOf(extra, t.Name) == "") {
			rest = slices.DeleteFunc(rest, func(item string) bool { return strings.HasPrefix(item, t.Name+"=") })
		}
	}
	e.ExtraArgs = nil
	for _, arg := range f.flags(key, extra, rest) {
		e.ExtraArgs = append(e.ExtraArgs, config.EnvVar(arg))
	}
}
