# A kubelet listens only once it has accepted its settings.
MainPID='' SubState=''
eval "$(systemctl show -p MainPID,SubState kubelet)"
if [ "$SubState" = auto-restart ]; then
	echo exits
elif ss -Hltnp | grep -q "pid=$MainPID,"; then
	echo listens
fi
