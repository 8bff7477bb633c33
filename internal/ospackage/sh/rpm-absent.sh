# Prints those of the packages that are not installed.
command -v rpm >/dev/null || { echo 'this host has neither apt nor rpm; install its packages by hand' >&2; exit 1; }
for name; do rpm --quiet -q "$name" || rpm --quiet -q --whatprovides "$name" || echo "$name"; done
