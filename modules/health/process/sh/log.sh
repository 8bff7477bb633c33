# Prints the last lines of a unit's journal, or of a container's log file, which Docker writes as JSON.
lines=$1 source=$2
case $source in
/*) tail -n "$lines" "$source" | sed 's/^{"log":"\(.*\)\\n","stream".*/- - - \1/' | cut -d' ' -f4- ;;
*) journalctl -qn "$lines" -o cat -u "$source" ;;
esac | cut -c1-2000
