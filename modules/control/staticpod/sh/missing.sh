# Names the first component that is not running.
for name; do [ -n "$(running "$name")" ] || { echo "$name is not running"; exit; }; done
