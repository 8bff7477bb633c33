# Takes an address off whichever link has it.
wanted=$1
ip -o address show to "$wanted" | while read -r _ link _ address _; do ip address delete "$address" dev "$link" || exit; done
