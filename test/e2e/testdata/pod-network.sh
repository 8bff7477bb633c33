# shellcheck shell=sh
# A pod network that is not kk's: a bridge on each lab host, and routes to the others'.
set -e
own=$(ip -o -4 address show eth0 | sed 's|.*10\.77\.0\.1\([0-9]\)/.*|\1|')
mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/10-site.conflist <<JSON
{"cniVersion": "1.0.0", "name": "site", "plugins": [{"type": "bridge", "bridge": "site0", "isGateway": true, "hairpinMode": true,
 "ipam": {"type": "host-local", "subnet": "10.233.10$own.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
for other in 1 2 3 4 5 6; do
	[ "$other" = "$own" ] || ip route replace "10.233.10$other.0/24" via "10.77.0.1$other"
done
# Others' Corefiles need one, though it never answers.
echo nameserver 10.77.0.1 >/etc/resolv.conf
