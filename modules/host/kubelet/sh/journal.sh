# Prints the end of the kubelet's log. A line that it repeats, but for the time, counts once.
journalctl -qn 40 -o cat -u kubelet | cut -c1-300 | uniq -f 2 | tail -n 8 | sed 's/^/  kubelet: /'
