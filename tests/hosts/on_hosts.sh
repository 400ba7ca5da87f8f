#!/bin/sh
# on_hosts.sh SLOTS LAUNCHER ARGUMENT...
# Has Open MPI 4's launcher start a job on test hosts. SLOTS lists their ranks, such as 3,1,2.
#
# Each host has its own network namespace, host name and /dev/shm. The launcher uses the network
# `control`, and MPI the network `data`. Neither leads anywhere else, and all of it, processes
# included, goes away with this script. Exit status 77 says that it lacks the rights.
set -eu

case $1 in
  --shell) # The launcher calls this as it would call ssh.
    host=$2
    shift 2
    exec ip netns exec "$host" unshare --uts --mount sh -ec \
      "hostname $host; mount -t tmpfs shm /dev/shm; $*"
    ;;
  --isolated) shift ;;
  *)
    isolate="unshare --net --mount --pid --mount-proc --kill-child"
    if ! why=$($isolate sh -ec 'ip link add probe type bridge; ip link add type veth' 2>&1); then
      echo "Test hosts need iproute2, and root's right to make namespaces: $why"
      exit 77
    fi
    exec $isolate sh "$0" --isolated "$@"
    ;;
esac

slots=$1
launcher=$2
shift 2

mkdir -p /run/netns
mount -t tmpfs netns /run/netns
ip link set lo up
hosts=
count=0
for ranks in $(echo "$slots" | tr , ' '); do
  count=$((count + 1))
  hosts=$hosts${hosts:+,}host$count:$ranks
  ip netns add "host$count"
  ip -n "host$count" link set lo up
done

# add_network NAME SUBNET
add_network() {
  ip link add "$1" up type bridge
  ip address add "$2.254/24" dev "$1"
  for n in $(seq "$count"); do
    ip link add "$1$n" master "$1" up type veth peer name "$1" netns "host$n"
    ip -n "host$n" address add "$2.$n/24" dev "$1"
    ip -n "host$n" link set "$1" up
  done
}
add_network control 192.0.2
add_network data 198.51.100

export OMPI_MCA_plm_rsh_agent="sh $0 --shell" OMPI_MCA_plm_rsh_no_tree_spawn=1
export OMPI_MCA_if_base_do_not_resolve=1 OMPI_MCA_oob_tcp_if_include=control
export OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=data
unset OMPI_MCA_orte_top_session_dir # Each host needs its own.
"$launcher" --host "$hosts" "$@"
