# Begins a script that has stdin as config.yaml, in an empty folder in memory.
scratch=$(mktemp -d /run/kubekeel-trial.XXXXXX) || exit
trap 'rm -rf "$scratch"' EXIT
trap exit HUP TERM
cd "$scratch" && cat >config.yaml || exit
