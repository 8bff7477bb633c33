# Prints the MTU of the link that has an address.
address=$1
link=$(ip -o address show to "$address" | cut -d' ' -f2) && ip -o link show "${link%%[!!-~]*}" | sed -n 's/.* mtu \([0-9]*\) .*/\1/p'
