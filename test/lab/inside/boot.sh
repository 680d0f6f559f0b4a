# PID 1 of the new namespaces.
set -eu
[ $$ = 1 ] || { echo "not in the lab's namespaces" >&2; exit 1; }

# /proc is still the host's, so this records the id by which the host can end us.
read -r stat </proc/self/stat
echo "$stat" >init.stat
mount -t proc proc /proc

# The config files name these two paths, wherever the cache is.
mount -t tmpfs tmpfs /run
mkdir /run/lab /run/tools
mount --bind . /run/lab
mount --bind "$LAB_TOOLS" /run/tools
cd /run/lab

/run/tools/debian/root/bin/busybox ip link set lo up

# catatonit reaps the orphans that containerd's shims leave.
exec catatonit -- "$LAB_NODE" supervisor.cjs
