# Prints the last lines of a unit's journal, or of a container's log file.
lines=$1 source=$2
case $source in
/*) tail -n "$lines" "$source" | cut -d' ' -f4- ;;
*) journalctl -qn "$lines" -o cat -u "$source" ;;
esac | cut -c1-2000
