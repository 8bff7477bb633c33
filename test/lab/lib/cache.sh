# shellcheck shell=bash
# What is slow to get: Debian packages, and folders cached by their inputs.

# need COMMAND:PACKAGE... installs the packages whose commands are missing.
need() {
	local pair missing=()
	for pair; do
		command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	((${#missing[@]})) || return 0
	command -v apt-get >/dev/null || die "install your distribution's equivalent of: ${missing[*]}"
	say "installing Debian packages: ${missing[*]}"
	apt-get update -qq >&2 || say "some package lists are stale; trying anyway"
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# digest PATH... prints one hash of the names and contents of all files below the paths.
digest() {
	local path
	for path; do
		(cd "$path" && find -L . -type f ! -name '*_test.go' ! -path './testdata/*' -print0 |
			LC_ALL=C sort -z | xargs -0r sha256sum)
	done | sha256sum | cut -c-16
}

# cached NAME BUILDER INPUT... prints the folder that `BUILDER DIR INPUT...` filled.
# The key is the builder's code and its inputs. A folder gets its name only when
# it is complete, so an interrupted build is simply done again.
cached() {
	local name=$1 builder=$2 dir
	shift 2
	dir=$CACHE/$name-$({ declare -f "$builder" && printf '%s\n' "$@"; } | sha256sum | cut -c-16)
	if [[ ! -d $dir ]]; then
		mkdir -p "$CACHE/locks"
		(
			flock 9
			[[ ! -d $dir ]] || exit 0
			say "building $name; later runs reuse it"
			remove "$CACHE/partial/$name"
			mkdir -p "$CACHE/partial/$name"
			"$builder" "$CACHE/partial/$name" "$@" >&2 </dev/null 9>&-
			mv -T "$CACHE/partial/$name" "$dir"
		) 9>"$CACHE/locks/$name"
	fi
	echo "$dir"
}

remove() { rm -rf --one-file-system "$@"; }
