# Takes look or change; dir or file; and then pairs: a path, and the one whose SELinux type it is to have.
how=$1 kind=$2
shift 2
type_of() { echo "$1" | cut -d: -f3; }
while [ $# -gt 0 ]; do
	wanted=$(matchpathcon -n -m "$kind" "$2") || exit
	if [ "$(type_of "$(stat -c %C "$1" 2>/dev/null)")" != "$(type_of "$wanted")" ]; then
		echo "label $1 $(type_of "$wanted")"
		if [ "$how" = change ]; then
			# etcd insists on a private folder.
			case $kind$2 in file*) ;; */etcd) mkdir -p "$1" && chmod 700 "$1" ;; *) mkdir -p "$1" ;; esac || exit
			[ "$1" != "$2" ] || restorecon -R -x "$1" || exit
			chcon "$wanted" "$1" || exit
		fi
	fi
	shift 2
done
