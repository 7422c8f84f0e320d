#!/usr/bin/env bash
# examples/slurm.sh EXPERIMENT OUT.h5 SHARDS [sbatch options...]
#
# Runs an experiment as a Slurm job array, and merges the shards when all have succeeded. The nodes must share
# this folder and have `associator` on their PATH. If a shard fails, run this again: finished work is kept.
set -euo pipefail
export EXPERIMENT=${1:?an experiment} OUT=${2:?a result file} SHARDS=${3:?a number of shards}
shift 3

associator check "$EXPERIMENT"
mkdir -p "$OUT.shards"

array=$(sbatch --parsable --array="0-$((SHARDS - 1))" --requeue --output="$OUT.shards/%a.log" "$@" <<'JOB'
#!/bin/sh
exec associator run "$EXPERIMENT" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS" --resume \
    --threads "${SLURM_CPUS_PER_TASK:-1}" -o "$OUT.shards/$SLURM_ARRAY_TASK_ID-of-$SHARDS.h5"
JOB
)

sbatch --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes --output="$OUT.shards/merge.log" "$@" <<'JOB'
#!/bin/sh
exec associator merge "$OUT.shards"/*-of-"$SHARDS".h5 -o "$OUT"
JOB
