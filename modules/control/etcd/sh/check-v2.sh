# Takes etcd's data folder, the folder of its log, and etcdutl's command line. The check tidies
# the folder of snapshots, so beside a running etcd it gets one of links.
data=$1 wal=$2
shift 2
# A member that has a later one is past this.
"$@" version | grep -q ' 3\.5\.' || exit 0
scratch=$(mktemp -d /run/kubekeel-v2.XXXXXX) || exit
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/member/snap" || exit
for file in "$data"/member/snap/*.snap; do
	[ ! -e "$file" ] || ln -s "$file" "$scratch/member/snap" || exit
done
"$@" check v2store --data-dir "$scratch" --wal-dir "${wal:-$data/member/wal}" 2>&1
