# shellcheck shell=sh disable=SC2154 # serve.sh sets dir and uid
# The host record and the files in it; see docs/host-record.md. kk calls these
# functions in a subshell. A key is a digest of a path or of a mark's name.

record=/var/lib/kubekeel
stamp_format='%s %i %.9Y %.9Z'

die() {
	printf '%s\n' "$*" >&2
	exit 1
}

# The shell's own message for a failed write names no cause.
unwritable() { die "cannot write to $record: most likely no space is left there"; }

# check_format exits with 90 on a record that this kk does not understand.
check_format() {
	[ -s "$record/format" ] || return 0
	read -r format <"$record/format"
	[ "$format" != 1 ] || return 0
	printf %s "$format" >&2
	exit 90
}

open_record() {
	check_format
	for part in files digests originals marks tmp; do
		[ -d "$record/$part" ] && continue
		[ -d /var/lib ] || mkdir -p /var/lib || exit
		(umask 077 && mkdir -p "$record/files" "$record/digests" "$record/originals" "$record/marks" "$record/tmp") || exit
	done
	[ -s "$record/format" ] || echo 1 >"$record/format" || unwritable
}

# close_record removes the record once it lists nothing.
close_record() {
	for item in "$record"/files/* "$record"/marks/*; do
		[ ! -s "$item" ] || return 0
	done
	sweep
	rm -f "$record/format" && rm -rf "$record"
}

# load sets scope and path from the item $1.
load() {
	scope='' path=''
	[ -s "$1" ] && { IFS= read -r scope && IFS= read -r path; } <"$1"
}

# store replaces the item $1 with the lines that follow.
store() {
	item=$1 new=$record/tmp/.${dir##*/}
	shift
	printf '%s\n' "$@" >"$new" || unwritable
	flush "$new" && mv -f "$new" "$item" || exit
}

# temporary notes paths that must not outlive this shell.
temporary() {
	[ -e "$record/tmp/${dir##*/}" ] || sweep
	printf '%s\n' "$@" >>"$record/tmp/${dir##*/}" || unwritable
}

# discard removes the temporary paths listed in $1.
discard() {
	[ -e "$1" ] || return 0
	while IFS= read -r litter; do
		case $litter in
		*/.kubekeel-*.tmp) if [ -e "$litter" ] || [ -L "$litter" ]; then rm -rf "$litter"; fi ;;
		esac
	done <"$1"
	rm -f "$1"
}

# sweep cleans up after shells that had no chance to, as in a power cut.
sweep() {
	for list in "$record"/tmp/*; do
		[ -d "/run/${list##*/}" ] || [ -d "/dev/shm/${list##*/}" ] || discard "$list"
	done
}

# label TYPE PATH FILE gives FILE the SELinux label that the policy has for PATH.
label() {
	[ -e /sys/fs/selinux/enforce ] || return 0
	if context=$(matchpathcon -n -m "$1" "$2"); then chcon "$context" "$3" || true; fi
} 2>/dev/null

make_folder() {
	[ ! -d "${1:-/}" ] || return 0
	make_folder "${1%/*}"
	if mkdir -m 755 "$1"; then
		label dir "$1" "$1"
		mkdir -p "$record/folders$1" && true >"$record/folders$1/.kubekeel-made" || exit
	else
		[ -d "$1" ] || exit
	fi
}

# remove_folders removes $1 and its parents while they are empty and kk's.
remove_folders() {
	while [ -e "$record/folders$1/.kubekeel-made" ]; do
		[ ! -d "$1" ] || rmdir "$1" 2>/dev/null || return 0
		rm -rf "$record/folders$1"
		set -- "${1%/*}"
	done
}

# prepare PATH TEMP makes way for a file.
prepare() {
	[ ! -d "$1" ] || die "it is a folder"
	[ ! -e "$1" ] || [ -f "$1" ] || [ -L "$1" ] || die "it is a device, pipe or socket"
	open_record
	make_folder "${1%/*}"
	temporary "$2"
}

# reserve PATH TEMP prints where the login user may upload a large file.
reserve() {
	prepare "$1" "$2"
	umask 077
	true >"$2" || exit
	stage=/var/tmp/${2##*/}
	if [ "$uid" = 0 ] || [ "$stage" = "$2" ]; then
		chown "$uid" "$2" && printf %s "$2"
	else
		temporary "$stage"
		mkdir "$stage" && chown "$uid" "$stage" && printf %s "$stage/file"
	fi
}

# abandon PATH TEMP undoes reserve.
abandon() {
	rm -rf "$2" "/var/tmp/${2##*/}"
	remove_folders "${1%/*}"
}

# has_arrived FILE SIZE needs no process for one page, which is written whole or not at all.
has_arrived() {
	if [ "$2" -le 4096 ]; then
		[ -s "$1" ] || [ "$2" = 0 ]
	else
		size=$(stat -c %s "$1") || exit
		[ "$size" = "$2" ]
	fi
}

# put_small PATH TEMP SOURCE MODE OWNER SIZE KEY DIGEST SCOPE SECRET installs a copy
# of SOURCE, and empties that for the next file. If the bytes are still on
# their way, it says so and does nothing.
put_small() {
	has_arrived "$3" "$6" || { printf early && return; }
	target=$1 temp=$2 source=$3
	trap 'true >"$source"; abandon "$target" "$temp"' EXIT
	prepare "$1" "$2"
	# uutils' install would clear setuid again.
	if [ -z "$5" ] && [ "${4#0}" != "$4" ]; then
		install -m "$4" -o 0 -g 0 "$3" "$2" || exit
	else
		install -m 600 "$3" "$2" && set_access "$4" "${5:-0:0}" "$2" || exit
	fi
	true >"$3"
	commit "$@"
}

# put_large takes the same arguments, and moves SOURCE.
put_large() {
	target=$1 temp=$2
	trap 'abandon "$target" "$temp"' EXIT
	size=$(stat -c %s "$3") || exit
	[ "$size" = "$6" ] || die "$size of $6 bytes arrived"
	if [ "$3" != "$2" ]; then
		chmod 600 "$3" && mv -fT "$3" "$2" && rmdir "${3%/*}" || exit
		# A moved file keeps the SELinux label of where it was made.
		[ ! -e /sys/fs/selinux/enforce ] || chcon --reference="${1%/*}/" "$2" 2>/dev/null
	fi
	set_access "$4" "${5:-0:0}" "$2" || exit
	commit "$@"
}

# set_access MODE OWNER FILE...
set_access() {
	mode=$1 owner=$2
	shift 2
	case $owner in
	*:*) ;;
	*) if its_group=$(id -g -- "$owner" 2>/dev/null); then owner=$owner:$its_group; fi ;;
	esac
	chown -- "$owner" "$@" && chmod "$mode" "$@"
}

# keep copies $1, if it is there, to $2, in place of what a crash left.
keep() {
	if [ -e "$2" ] || [ -L "$2" ]; then rm -f "$2" || exit; fi
	[ -e "$1" ] || [ -L "$1" ] || return 0
	if ! { cp -aT "$1" "$2" && flush "${2%/*}" && { [ -L "$2" ] || flush "$2"; }; }; then
		rm -f "$2"
		exit 1
	fi
}

# commit records the file before it renames it, so that no crash leaves a file
# of kk's that the record does not know.
commit() {
	item=$record/files/$7 original=$record/originals/$7 fresh=''
	load "$item" || fresh=$item
	[ -z "$9" ] || [ -n "$scope" ] || keep "$1" "$original"
	if [ -n "$fresh" ]; then
		printf '%s\n' "$9" "$1" >"$item" || unwritable
	elif [ -n "$9" ] && [ "$9" != "$scope" ]; then
		store "$item" "$9" "$1"
	fi
	if [ -n "${10}" ]; then
		[ -d "$record/secret" ] || mkdir -p "$record/secret" || exit
		true >"$record/secret/$7" || unwritable
	fi
	label file "$1" "$2"
	if ! { flush "$2" "$item" && mv -fT "$2" "$1"; }; then
		[ -z "$fresh" ] || rm -f "$item" "$original"
		exit 1
	fi
	trap - EXIT
	[ -n "${10}" ] || [ ! -e "$record/secret/$7" ] || rm -f "$record/secret/$7"
	stat -c "$8 $stamp_format" "$1" >"$record/digests/$7" 2>/dev/null || true
}

# adopt enters the file $3, if it is there, under the key $2 and the scope $1, with no original.
adopt() {
	[ -e "$3" ] || [ -L "$3" ] || return 0
	open_record
	load "$record/files/$2"
	[ -n "$scope" ] || store "$record/files/$2" "$1" "$3"
}

installed() {
	for item in "$record"/files/*; do
		if load "$item" && [ "$scope" = "$1" ]; then printf '%s\n' "$path"; fi
	done
}

has_marks() {
	for item in "$record"/marks/*; do
		if load "$item" && [ "$scope" = "$1" ]; then echo yes && return; fi
	done
}

# remove takes back the files with the given keys.
remove() {
	for key; do
		load "$record/files/$key" || continue
		original=$record/originals/$key
		if [ -n "$scope" ] && { [ -e "$original" ] || [ -L "$original" ]; }; then
			temp=${path%/*}/.kubekeel-$key.tmp
			open_record
			temporary "$temp"
			rm -f "$temp" && mkdir -p "${path%/*}/" && cp -aT "$original" "$temp" || exit
			[ -L "$temp" ] || flush "$temp" || exit
			mv -fT "$temp" "$path" || exit
		else
			rm -f "$path" || exit
			remove_folders "${path%/*}"
		fi
		rm -f "$record/files/$key" "$record/digests/$key" "$record/secret/$key" "$original" || exit
	done
}

uninstall() {
	sweep
	for entry in "$record"/files/*; do
		if load "$entry" && [ "$scope" = "$1" ]; then remove "${entry##*/}"; fi
	done
	for entry in "$record"/marks/*; do
		if load "$entry" && [ "$scope" = "$1" ]; then rm -f "$entry" || exit; fi
	done
}

get_mark() {
	[ -s "$record/marks/$1" ] || return 0
	{ read -r _ && read -r _ && IFS= read -r value; } <"$record/marks/$1" && printf %s "$value"
}

# set_mark KEY SCOPE NAME VALUE
set_mark() {
	open_record
	store "$record/marks/$1" "$2" "$3" "$4"
}

drop_mark() { rm -f "$record/marks/$1" || exit; }
