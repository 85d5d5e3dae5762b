#!/usr/bin/env bash
# Stands in for Slurm's srun, on one node of two ranks.
ranks=2
while [[ $1 == --* ]]; do
    [[ $1 != --ntasks=* ]] || ranks=${1#*=}
    shift
done
exec env -u SLURM_JOB_ID -u SLURM_JOB_NUM_NODES mpirun -n "$ranks" "$@"
