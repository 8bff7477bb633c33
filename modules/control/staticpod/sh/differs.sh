# Takes a new manifest and the live one. How a member first found its etcd is no reason to restart it.
essence() { grep -v -e --initial-cluster -e creationTimestamp: "$1"; }
[ "$(essence "$1")" = "$(essence "$2")" ] || echo differs
