# Takes etcdutl's command line as one quoted word, and then etcdctl's. It prints the snapshot's status, its size and its bytes.
etcdutl=$1; shift
dir=$(mktemp -d /var/tmp/kubekeel-snapshot.XXXXXX) || exit
trap 'rm -rf "$dir"' EXIT; trap exit HUP TERM
"$@" snapshot save "$dir/db" >&2 && eval "$etcdutl"' snapshot status --write-out=json "$dir/db"' && stat -c %s "$dir/db" || exit
exec <"$dir/db"; rm -rf "$dir"; exec cat
