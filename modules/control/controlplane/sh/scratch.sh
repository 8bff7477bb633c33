# Begins a script that runs in an empty folder in memory, with stdin as config.yaml.
scratch=$(mktemp -d /run/kubekeel-settings.XXXXXX) || exit
trap 'rm -rf "$scratch"' EXIT
trap exit HUP TERM
cd "$scratch" && cat >config.yaml || exit
