# shellcheck shell=sh disable=SC2154 # record.sh sets record and stamp_format
# Work on many files, with a few processes for them all.

nl='
'

# A look at some files is statuses for all, recall for each, digests, and content for some.

# statuses PATH... prints a line for each that exists.
statuses() {
	found='' unhashed='' sums=''
	for file; do
		[ -e "$file" ] || continue
		found=$(stat -L -c "s%f %u %g|%U:%G|$stamp_format|%n" -- "$@" 2>/dev/null)$nl
		[ "$found" != "$nl" ] || [ ! -e "$file" ] || die "stat cannot describe $file"
		break
	done
	[ "$found" = "$nl" ] || printf %s "$found"
}

# recall KEY PATH prints the file's digest, or ? until it is hashed, or - if it has none; whether it is secret; and its scope.
recall() {
	scope='' digest=- secret=open
	[ ! -s "$record/files/$1" ] || load "$record/files/$1"
	[ ! -e "$record/secret/$1" ] || secret=secret
	if [ -f "$2" ]; then
		if [ -s "$record/digests/$1" ] && read -r digest stamp <"$record/digests/$1" && is_current "$2"; then
			sums="$sums$digest  $2$nl"
		else
			digest='?' unhashed=$unhashed$2$nl
		fi
	fi
	printf 'r%s %s %s\n' "$digest" "$secret" "$scope"
}

# is_current trusts no stamp in whole seconds, which BusyBox, uutils and some file systems give: it would miss a quick edit.
is_current() {
	case $stamp in
	*.000000000) return 1 ;;
	*.*.*) case $found in *"|$stamp|$1$nl"*) return 0 ;; esac ;;
	esac
	return 1
}

# digests prints those that recall has left open, in its order.
digests() {
	[ -n "$unhashed" ] || return 0
	# shellcheck disable=SC2086 # one word for each line
	hashed=$(IFS=$nl && set -f && sha256sum -- $unhashed) || exit
	sums=$sums$hashed$nl
	printf 'digests\n%s\n' "$hashed"
}

# content NUMBER PATH WANTED-DIGEST LIMIT prints the start of a file that differs.
content() {
	[ -f "$2" ] || return 0
	case $nl$sums in *"$nl$3  $2$nl"*) return 0 ;; esac
	printf '+%s ' "$1"
	head -c "$4" "$2" | base64 -w 0
	echo
}

# stages STAGE... makes private folders for new files, each in the folder that its files are for.
stages() {
	open_record
	temporary "$@"
	mkdir -p -- "$@" && chmod 700 "$@" || exit
}

full() { die "cannot write $1: most likely no space is left there"; }

# settle STAGE... returns once their files would outlive a power cut.
settle() { sync -f -- "$@" 2>/dev/null || sync; }

# deliver FOLDER FILE... renames each staged file into place.
deliver() {
	folder=$1
	shift
	if [ -e /sys/fs/selinux/enforce ]; then
		for file; do label file "$folder${file##*/}" "$file"; done
	fi
	mv -f -- "$@" "$folder" || exit
}
