# Begins a script that runs in the empty folder SCRATCH, with stdin as config.yaml.
rm -rf "$SCRATCH" && mkdir -m 700 "$SCRATCH" && cd "$SCRATCH" && cat >config.yaml || exit
