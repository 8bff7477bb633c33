# Prints ufw's rules without their comments.
rules=$(ufw show added) && printf '%s\n' "$rules" | sed -n "s/ comment '.*//; s/^ufw //p"
