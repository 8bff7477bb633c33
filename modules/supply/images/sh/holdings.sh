# Takes the socket. Prints the images, and then the digest of each blob.
images list || exit
echo
ctr --address "$1" --namespace k8s.io content list --quiet
