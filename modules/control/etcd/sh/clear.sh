# Stops etcd, and deletes a member that has no log.
data=$1
systemctl daemon-reload && systemctl stop etcd && { [ -d "$data/member/wal" ] || rm -rf "$data/member"; }
