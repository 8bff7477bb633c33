# Defines part, which prints a name and the end of a command's output, each after a NUL. A line that
# the limit has cut is dropped, as redact might not know it.
part() {
	printf '\0%s\0' "$1"; shift
	{ echo; timeout "$PATIENCE" "$@" 2>&1 </dev/null; } | tr -d '\0' | tail -c 2000000 | tail -n +2
}
