# shellcheck shell=sh disable=SC2154,SC2030,SC2031 # kk sets token, name and period; record.sh sets record
# The long-lived shell. It is three processes: listen reads kk's frames and
# never waits for a command, so it always sees a stop or the end of the
# connection; execute runs the commands; watch ends all when kk falls silent.
#
# Descriptors: 6 and 7 are short-lived, 9 is the lock. The file pid holds the
# running command's, + while it starts, or -. It is overwritten in place, so
# that a command can be stopped on a full disk, and read at one go.

# Where sh is bash, this would end every read that waits, and so the shell and its lock.
unset TMOUT

mark() { printf '%s %s\n' "$token" "$*"; }

# signal sends $1 to the session $pid, and fails if nothing of it lives. The
# process group would not do: timeout and others make groups of their own.
signal() {
	groups=$(cut -b 1-64 /proc/[0-9]*/stat | while read -r line; do
		# shellcheck disable=SC2086 # state, parent, group and session follow the name
		set -- ${line##*) }
		[ "$4" != "$pid" ] || [ "$1" = Z ] || echo "-$3"
	done | sort -u)
	[ -n "$groups" ] || return
	# shellcheck disable=SC2086 # one word for each group
	kill "-$1" $groups || true
}

# stop ends the running command with its children. Until go-on is back, the
# shell neither reports the command's end nor lets go of the lock.
stop() {
	rm -f "$dir/go-on"
	tries=0
	while pid=$(head -n 1 "$dir/pid") && [ "$pid" = + ]; do
		[ $((tries += 1)) -lt 500 ] || return 0
		sleep 0.01
	done
	[ "${pid:--}" != - ] && signal TERM || return 0
	tries=0
	while [ $((tries += 1)) -le 20 ] && signal 0; do sleep 0.05; done
	while [ $((tries += 1)) -le 40 ] && signal KILL; do sleep 0.05; done
} 2>/dev/null

# drain discards what a daemon writes to the pipe $1 for as long as it lives,
# so that it neither blocks nor dies of SIGPIPE.
drain() (
	trap '' TERM HUP
	# Reading blocks until there is a writer, and by then the name may be a new pipe's.
	exec </dev/null >/dev/null 2>&1 9>&- 6<>"$1" 7</dev/fd/6 6>&-
	cat <&7 &
)

# finish ends the shell that owns $dir and $group, and leaves nothing of it.
finish() {
	stop
	for pipe in "$dir/out" "$dir/err"; do
		[ ! -p "$pipe" ] || drain "$pipe"
	done
	leave
} >/dev/null 2>&1

# leave is enough for a shell that has seen its last command done.
leave() {
	discard "$record/tmp/${dir##*/}"
	# The shell's other processes can add files for as long as the folder is there.
	for _ in 1 2 3 4 5; do rm -rf "$dir" "$dir.up" && break; done
	kill -TERM "-$group"
} >/dev/null 2>&1

# evict ends the shells of this run's lost connection $1.
evict() {
	for old in /run/"$1".* /dev/shm/"$1".*; do
		# shellcheck disable=SC3067 # dash, bash and ash have -O
		[ ! -O "$old/group" ] || (dir=$old && read -r group <"$dir/group" && finish)
	done
}

give_up() {
	mark fail "cannot write to $dir: most likely no space is left there" >&2
	finish
	exit
}

listen() {
	while read -r verb first rest; do
		case $verb in
		beat) true >"$dir/beat" ;;
		stop)
			stop
			true >"$dir/go-on"
			;;
		data)
			dd bs=65536 count="$rest" iflag=count_bytes,fullblock status=none >"$dir/in.$first" || give_up
			echo "$first"
			;;
		script) dd bs=65536 count="$first" iflag=count_bytes,fullblock status=none >"$dir/script" || give_up ;;
		eof | done | bye) echo "$verb" ;;
		run | call | lock)
			[ -z "$rest" ] || printf '%b\n' "$rest" >"$dir/script" || give_up
			[ "$verb" != run ] || echo + 1<>"$dir/pid"
			echo "$verb $first"
			;;
		*) break ;;
		esac
	done
	finish
}

watch() {
	missed=0
	while [ "$missed" -lt 3 ]; do
		true >"$dir/tick"
		sleep "$period"
		missed=$((missed + 1))
		for sign in "$dir/beat" "$dir/script" "$dir"/in.*; do
			# shellcheck disable=SC3013 # dash, bash and ash have -nt
			if [ "$sign" -nt "$dir/tick" ]; then missed=0; fi
		done
	done
	finish
}

# feed passes on the chunks of stdin that listen stored, and frees their slots.
feed() {
	while read -r slot && [ "$slot" != eof ]; do
		cat "$dir/in.$slot"
		true >"$dir/in.$slot"
		mark free >&2
	done
}

# launch runs the script in a session of its own. It reaches the new shell as a
# descriptor, which keeps it out of process lists and lets another user read it.
launch() {
	# shellcheck disable=SC2016 # for the new shell
	leader='echo $$ >&7; exec 7>&-; . /dev/fd/6'
	if [ "$1" = user ] && [ "$uid" != 0 ]; then
		# Not through env: that of uutils forks, and its child would not lead the session.
		HOME=$home USER=$login LOGNAME=$login setsid setpriv --reuid "$uid" --regid "$gid" --init-groups sh -c "$leader" sh
	else
		setsid sh -c "$leader" sh
	fi 6<"$dir/script" 7<>"$dir/pid" 9>&-
	code=$?
	until [ -e "$dir/go-on" ]; do sleep 0.02; done
	echo - 1<>"$dir/pid"
	mark end "$code"
	mark end >&2
}

# relay PIPE opens the pipe anew after each command, so that one process serves many.
relay() {
	set -- "$1" "$1" "$1" "$1"
	set -- "$@" "$@" "$@" "$@"
	exec cat "$@" "$@" "$@" "$@" 9>&-
}

# Output goes through pipes, so that it can be cut off.
run() {
	if [ -z "$out" ] || [ ! -e "/proc/$out/fd/1" ]; then
		relay "$dir/out" &
		out=$!
	fi
	if [ -z "$err" ] || [ ! -e "/proc/$err/fd/1" ]; then
		relay "$dir/err" >&2 &
		err=$!
	fi
	if [ -e /sys/fs/selinux/enforce ]; then
		# No policy lets a confined program, such as modprobe, write to a named pipe of kk's.
		{ work "$1" 2>&1 >&4 4>&- | pass >&2; } 4>&1 | pass
	else
		work "$1"
	fi >"$dir/out" 2>"$dir/err"
}

work() {
	case $1 in
	*+stdin) feed | {
		launch "${1%+*}"
		cat >/dev/null
	} ;;
	*) launch "$1" </dev/null ;;
	esac
	mark ready >&2
}

# pass is cat, but waits for no daemon.
pass() { { cat <&3 3<&- 4>&- 9>&- & } 3<&0; }

# retire ends the relay $1 if it has served long enough, or if a daemon holds its pipe $2, which it then replaces.
retire() {
	held=''
	for descriptor in "/proc/$1"/fd/*; do
		# shellcheck disable=SC3013 # dash, bash and ash have -ef
		[ ! "$descriptor" -ef "$2" ] || held=yes
	done
	[ -n "$held" ] || [ $((served % 60)) = 0 ] || return 1
	[ -z "$held" ] || drain "$2"
	kill "$1"
	[ -z "$held" ] || { rm -f "$2" && mkfifo -m 666 "$2"; }
	wait "$1"
	return 0
} 2>/dev/null

execute() {
	out='' err='' served=0
	while read -r verb how; do
		if [ "$verb" = 'done' ]; then
			served=$((served + 1))
			! retire "$out" "$dir/out" || out=''
			! retire "$err" "$dir/err" || err=''
			continue
		fi
		[ "$verb" != bye ] || leave
		if [ "$verb" = lock ]; then
			umask 077 # whoever can read the file can hold the lock
			command exec 9>>"$lockfile"
			umask 022
		fi
		mark start
		mark start >&2
		if [ "$verb" = run ]; then
			run "$how"
		else
			# shellcheck source=/dev/null
			(. "$dir/script") </dev/null
			mark end $?
			mark ready >&2
		fi
	done
}

# lock takes the host for the connection $1 of the holder $2. The connection's
# shells share it, so it is free only when the last of their commands is gone.
lock() {
	read -r owner _ <"$lockfile"
	if [ "$owner" != "$1" ]; then
		if ! flock -x -w 3 9; then
			read -r _ owner <"$lockfile"
			printf 'held by %s' "$owner"
			return
		fi
		printf '%s %s\n' "$1" "$2" >"$lockfile" 2>/dev/null || die "cannot write to $lockfile: most likely no space is left in /run"
	fi
	flock -s -w 3 9
}

uid=${1:-0} gid=${2:-0} home=${3:-} login=${4:-}
lockfile=/run/kubekeel.lock
export LC_ALL=C HOME=~root PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}"
umask 022
cd / || exit
for tool in flock setsid; do
	command -v "$tool" >/dev/null || die "$tool is missing: install util-linux"
done
for base in /run /dev/shm ''; do
	[ -n "$base" ] || die "cannot write to /run or /dev/shm"
	dir=$base/$name
	mkdir -m 700 "$dir" "$dir.up" && echo - >"$dir/pid" && break
	rm -rf "$dir" "$dir.up"
done
read -r _ _ _ _ group _ </proc/$$/stat
echo "$group" >"$dir/group"
true >"$dir/go-on"
trap finish EXIT
mkfifo -m 666 "$dir/frames" "$dir/out" "$dir/err" || exit
[ "$uid" = 0 ] || chown "$uid" "$dir.up" || exit
exec 6<&0
listen <&6 6<&- >"$dir/frames" &
exec 6<&- <"$dir/frames"
watch >/dev/null 2>&1 &
mark up "$dir.up" >&2
execute
