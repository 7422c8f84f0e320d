#!/usr/bin/env bash
# examples/slurm.sh EXPERIMENT OUT.h5 SHARDS [sbatch options...]
#
# Runs an experiment as Slurm job arrays, and merges the shards when all have succeeded. The nodes must share
# this folder and the `associator` command. If a shard fails, run this again: finished work is kept.
set -euo pipefail
experiment=${1:?an experiment} out=${2:?a result file} shards=${3:?a number of shards}
shift 3
[[ $shards =~ ^[1-9][0-9]*$ ]] || { echo "error: \`$shards\` is not a number of shards" >&2; exit 2; }

# A login node often allows less memory than a job gets, so that refusal is left to the jobs.
if ! report=$(associator check "$experiment" 2>&1); then
    [[ $report == *" of memory"* ]] || { echo "$report" >&2; exit 2; }
    report="note: this node has too little memory to check the run; each job will check it"
fi
echo "$report"
mkdir -p "$out.shards"
logs=${out//%/%%}.shards

# A job's script holds all that it needs, since under --export=NONE it inherits nothing.
script() {
    printf '#!/bin/bash\nset -e\ncd %q\n' "$PWD"
    printf 'PATH=%q:$PATH\n' "$(dirname "$(command -v associator)")"
    printf 'experiment=%q out=%q shards=%q first=%q\n' "$experiment" "$out" "$shards" "$1"
    cat
}

# The site limits an array's indices and its tasks, so further shards go into further arrays.
size=$(scontrol show config | sed -nE 's/^MaxArraySize *= *([0-9]+).*/\1/p; s/.*max_array_tasks=([0-9]+).*/\1/p' |
    sort -n | sed -n 1p) || true
size=${size:-1001}

jobs=
for ((first = 0; first < shards; first += count)); do
    count=$((shards - first < size ? shards - first : size))
    placing=(--array="0-$((count - 1))" --output="$logs/$first+%a.log")
    # A size of 0 means that the site has no arrays.
    ((count)) || count=1 placing=(--output="$logs/$first.log")
    job=$(script "$first" <<'JOB' | sbatch --parsable --requeue "${placing[@]}" "$@"
shard=$((first + ${SLURM_ARRAY_TASK_ID:-0}))
exec associator run "$experiment" --shard "$shard/$shards" --resume -o "$out.shards/$shard-of-$shards.h5" \
    --threads "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-$(nproc)}}"
JOB
    )
    jobs+=:${job%%;*}
done

script 0 <<'JOB' | sbatch --dependency="afterok$jobs" --kill-on-invalid-dep=yes --output="$logs/merge.log" "$@"
exec associator merge "$out.shards"/*-of-"$shards".h5 -o "$out"
JOB
