package templates

// etcd as a service.
var (
	EtcdEnv          = parse("etcd.env")
	EtcdUnit         = parse("etcd.service")
	EtcdBackupScript = parse("etcd-backup.sh.tmpl")
	EtcdBackupUnit   = parse("backup-etcd.service")
	EtcdBackupTimer  = parse("backup-etcd.timer")
)

// The API's endpoint.
var (
	HAProxyConfig = parse("haproxy.cfg")
	HAProxyPod    = parse("haproxy.yaml")
	KubeVIPPod    = parse("kube-vip.yaml")
)
