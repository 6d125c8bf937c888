#!/usr/bin/env bash
# Run a command beside a throw-away, one-node SLURM that listens on the loopback address only:
#   tests/slurm_node.sh tests/run.sh tests/test_slurm.py
# Needs root, and Debian's slurm-wlm, munge and iproute2. The partitions are `debug`, and `urgent`, which pre-empts it.
set -euo pipefail
for program in munged slurmctld slurmd ip unshare; do
    command -v "$program" >/dev/null || { echo "$program is missing: install slurm-wlm, munge and iproute2" >&2; exit 2; }
done

# A network namespace of its own has no address but loopback, whatever the daemons bind to.
[ "${1:-}" = --inside ] || exec unshare --net "$0" --inside "$@"
shift
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # getaddrinfo takes a host that has only 127.0.0.1 to have no IPv4 at all

state=$(mktemp -d)
chmod 755 "$state"
export SLURM_CONF=$state/slurm.conf SRPR_TEST_PARTITION=debug
node=$(hostname -s)
cat >"$SLURM_CONF" <<CONF
ClusterName=srpr
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=16384
PartitionName=debug Nodes=$node Default=YES PriorityTier=1
PartitionName=urgent Nodes=$node PriorityTier=2
CONF

stop() {
    scancel --me 2>/dev/null || true
    for _ in $(seq 30); do [ -n "$(squeue --noheader 2>/dev/null)" ] && sleep 1 || break; done
    kill $(jobs -p) 2>/dev/null || true
    wait
    rm -rf "$state"
}
trap stop EXIT

(umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
munged --foreground --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
    --pid-file="$state/munged.pid" --seed-file="$state/munged.seed" >"$state/munged.log" 2>&1 &
for _ in $(seq 50); do [ -S "$state/munge.socket" ] && break || sleep 0.1; done
slurmctld -D >"$state/slurmctld.log" 2>&1 &
slurmd -D >"$state/slurmd.log" 2>&1 &
idle() { [ "$(sinfo --noheader --partition=debug --format=%t 2>/dev/null)" = idle ]; }
for _ in $(seq 20); do idle && break || sleep 1; done
idle || { echo "SLURM did not start:" >&2; tail "$state"/*.log >&2; exit 1; }

"$@"
