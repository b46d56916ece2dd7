#!/usr/bin/env bash
# Starts a one-node SLURM on loopback, submits a sharded sweep, pre-empts it with a grace time, and
# checks that the predictions equal those of the same studies run undisturbed.
# Needs root, Debian's slurmctld, slurmd, slurm-client and munge, and painnet's slurm extra.
set -euo pipefail
python="${PYTHON:-python}"
scratch="$(mktemp -d)"
chmod 755 "$scratch"
cd "$scratch"
mkdir state spool
trap 'scancel --me 2>/dev/null || true; kill $(jobs -p) 2>/dev/null; wait; rm -rf "$scratch"' EXIT

export SLURM_CONF="$scratch/slurm.conf"
cat > "$SLURM_CONF" <<CONF
ClusterName=drill
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$scratch/munge.socket,cred_expire=10
SlurmUser=root
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=normal Nodes=node Default=YES PriorityTier=1 GraceTime=10
PartitionName=urgent Nodes=node PriorityTier=2
CONF
head -c 128 /dev/urandom > munge.key
chmod 600 munge.key
munged --foreground --force --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" \
    --pid-file="$scratch/munge.pid" --seed-file="$scratch/munge.seed" > munge.log 2>&1 &
slurmctld -D > slurmctld.log 2>&1 &
slurmd -D -N node > slurmd.log 2>&1 &

await() {
    for _ in $(seq 900); do
        if eval "$1"; then return; fi
        sleep 1
    done
    echo "Gave up waiting for: $1"
    tail -n 20 ./*.log runs/slurm/*.err
    exit 1
}
await '[ "$(sinfo -h -p normal -o %t 2>/dev/null)" = idle ]'

study=(-m painnet train -m seed=0,1 data.people=6 epochs=600 workers=1 stack_size=1 cache_dir=cache)
"$python" "${study[@]}" run_dir=submitted launcher=slurm launcher.shards=2 \
    launcher.gpus=0 launcher.cpus=1 launcher.memory_gb=2
await 'compgen -G "submitted/*/checkpoints/*/stack-*" > /dev/null'
sbatch --partition=urgent --cpus-per-task=2 --mem=100 --wrap 'sleep 2'
await '[ -z "$(squeue -h)" ]'
grep -i 'preempted.*requeued' slurmctld.log
grep -h 'Resuming at' runs/slurm/*.out

"$python" "${study[@]}" run_dir=undisturbed > /dev/null
for seed in 0 1; do
    cmp "submitted/seed=$seed/predictions.csv" "undisturbed/seed=$seed/predictions.csv"
done
echo "Pre-empted shards were queued again, and the predictions are identical."
