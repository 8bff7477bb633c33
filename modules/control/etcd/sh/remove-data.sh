# Deletes a member's data, and its folder unless that holds more.
data=$1 previous_settings=$2 first_start=$3
rm -rf --one-file-system "$data/member" "$previous_settings" "$first_start" || exit
rmdir "$data" 2>/dev/null
true
