# Prints haproxy's answer on the port in $0.
# shellcheck shell=bash
exec 3<>"/dev/tcp/127.0.0.1/$0" && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3
