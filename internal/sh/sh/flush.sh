# flush PATH... returns once the files, or a folder's names, would outlive a power cut.
# Without -d, uutils' sync waits for every file system. coreutils before 8.24 can do only that.
flush() { sync -d -- "$@" || { ! sync --help | grep -q -e --data && sync; }; }
