# Gives Docker the named images of containerd's, for the pods that it still runs. kk defines images.
# They go uncompressed, since Docker before 23 cannot read layers in zstd.
shift
plain=kubekeel.invalid/lent:plain
for image; do
	docker image inspect "$image" >/dev/null 2>&1 && continue
	images convert --uncompress "$image" $plain >/dev/null || exit
	images export - $plain | docker load --quiet && docker tag $plain "$image" && docker rmi $plain || exit
	images remove $plain || exit
done
