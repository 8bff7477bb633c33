# Prints all that the checks of a cluster without newcomers need.
command -v ip >/dev/null || exit 0
echo command ip
ip -o address show | sed 's/^[0-9]*:/address/'
