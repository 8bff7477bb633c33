# Restarts etcd so that it snapshots after every entry, until its next restart. A unit's later file of variables wins.
folder=/run/systemd/system/etcd.service.d
trap 'rm -f $folder/kubekeel.conf $folder/kubekeel.env; rmdir $folder; systemctl daemon-reload' EXIT
trap exit HUP TERM
mkdir -p $folder && echo ETCD_SNAPSHOT_COUNT=1 >$folder/kubekeel.env || exit
printf '[Service]\nEnvironmentFile=%s\n' $folder/kubekeel.env >$folder/kubekeel.conf || exit
systemctl daemon-reload && systemctl restart etcd
