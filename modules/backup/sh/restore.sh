# Takes the data folder, which may be a mount point, and etcdutl's command line. The member appears
# whole or not at all.
data=$1 work=$1/restoring; shift
umask 077
rm -rf "$work" && mkdir -p "$work" || exit
trap 'rm -rf "$work"' EXIT
cat >"$work/db" && "$@" --data-dir "$work/data" "$work/db" && sync -f "$work" && mv -T "$work/data/member" "$data/member"
