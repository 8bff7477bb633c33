package config

const useKubeadm = "kk installs Kubernetes with kubeadm; use kubernetes, or leave type out"

var envelopeRows = []row{
	{"/apiVersion", works, "`kubekey.kubesphere.io/v1alpha2`, `kubekey.kubesphere.io/v1alpha1` or `kubekeel/v1`"},
	{"/kind", works, "The kind of document"},
	{"/metadata.name", works, "Its name"},
	{"/metadata.namespace", ignored, "kk stores the file nowhere; remove it"},
	{"/metadata.labels", ignored, "kk stores the file nowhere; remove it"},
	{"/metadata.annotations", ignored, "kk stores the file nowhere; remove it"},
	{"/metadata.creationTimestamp", ignored, "kk stores the file nowhere; remove it"},
	{"/status", ignored, "kk reads the state from the hosts; remove it"},
}

var connectionRows = []row{
	{"port", works, "SSH port. Default: from `~/.ssh/config`, else 22"},
	{"user", works, "SSH user. Default: from `~/.ssh/config`, else root"},
	{"password", works, "SSH password"},
	{"sudoPassword", works, "Default: `password`"},
	{"privateKey", works, "The key itself; wins over `privateKeyPath`"},
	{"privateKeyPath", works, "Key file"},
	{"passphrase", works, "The key's passphrase"},
	{"jump", works, "Jump hosts, as for `ProxyJump`"},
	{"hostKey", works, "Pins the host key: `SHA256:...`"},
	{"hostKeyPolicy", works, "What to do with an unknown host key"},
	{"hostKeyPolicy=accept-new", works, ""},
	{"hostKeyPolicy=strict", works, ""},
	{"hostKeyPolicy=off", works, ""},
	{"timeout", works, "Time to connect"},
}

var scriptRows = []row{
	{"name", works, "Shown in the output"},
	{"bash", works, "The commands, run as root"},
	{"role", works, "Whose hosts run it. Default: all"},
	{"materials", works, "Files and folders to copy beside it"},
}

var zoneRows = []row{
	{"zones", works, "The zones"},
	{"nameservers", works, "Their servers, as `address[:port]`"},
	{"cache", works, "Seconds to cache answers"},
	{"rewrite", works, "Rewrite rules, one an item"},
}

var authRows = []row{
	{"username", works, "Login name"},
	{"password", works, "Its password"},
	{"certsPath", works, "Folder of `*.crt`, `*.cert` and `*.key` files"},
	{"caFile", works, "CA certificate"},
	{"certFile", works, "Client certificate"},
	{"keyFile", works, "Client key"},
	{"skipTLSVerify", works, "Do not check the certificate"},
	{"plainHTTP", works, "Use HTTP"},
}

func archRows(path string) []row {
	return append(values(path, "amd64", "arm64"), row{path + "=x86_64", moved, "amd64"}, row{path + "=aarch64", moved, "arm64"})
}
