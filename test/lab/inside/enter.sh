# Joins the cgroups that are given as arguments, then boots in private namespaces.
set -eu

# Before unshare, which fixes the root of the cgroup namespace.
for cgroup; do echo $$ >"$cgroup/cgroup.procs"; done

exec unshare --pid --fork --kill-child --mount --propagation private --net --uts --ipc --cgroup sh boot.sh
