# Takes look or change, and then pairs: a folder, and the path whose SELinux type it is to have.
how=$1
shift
type_of() { echo "$1" | cut -d: -f3; }
while [ $# -gt 0 ]; do
	wanted=$(matchpathcon -n -m dir "$2") || exit
	if [ "$(type_of "$(stat -c %C "$1" 2>/dev/null)")" != "$(type_of "$wanted")" ]; then
		echo "label $1 $(type_of "$wanted")"
		if [ "$how" = change ]; then
			mkdir -p "$1" && chcon "$wanted" "$1" || exit
			[ "$1" != "$2" ] || restorecon -R -x "$1" || exit
		fi
	fi
	shift 2
done
