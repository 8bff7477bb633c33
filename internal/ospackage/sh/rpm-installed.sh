# Prints those of the packages that are installed under that very name.
command -v rpm >/dev/null || { echo 'this host has neither apt nor rpm; remove its packages by hand' >&2; exit 1; }
for name; do ! rpm --quiet -q "$name" || echo "$name"; done
