# shellcheck shell=bash source=tests/mpi/common.sh
# Records the traces that the cases share, and runs those.
. "$LITL_SOURCE/tests/mpi/common.sh"

need_built PYTHON LIBDW MPI_OPENMPI

record_traces() {
    local sources=$LITL_SOURCE/tests/tables/programs
    compile -O1 -g -o known "$sources/known.c" "${our_flags[@]}"
    mpicc.openmpi -O1 -g -o neighbours "$sources/neighbours.c" "${our_flags[@]}"
    litl_record -o known.litl -- ./known all
    litl_record -o gaps.litl -- ./known gaps || [ $? = 137 ]
    litl_record -o churn.litl -- ./known churn 400
    litl_record -o sampled.litl --sample=4K -- ./known churn 3000
    litl_record -o ring.litl --ring=1M -- ./known churn 200000
    LITL_OUTPUT=steps.litl ./known steps 100000
    LITL_OUTPUT=long.litl ./known steps 8000000
    LITL_OUTPUT=lossy.litl LITL_BUFFER_FLUSH=0 LITL_BUFFER_SIZE=65536 ./known steps 100000
    LITL_OUTPUT=random.litl ./known random 13000
    ./known codes
    litl_convert --to=litl-0.1 -o old.trace codes.litl
    mkdir job
    launch_on_nodes 4 litl_record --trace mpi -o job/run.litl -- ./neighbours
    litl_merge -o job.litl job
}

# Arguments: a Python, and modules of cases.
run_cases() {
    (
        set -e
        cd "$built"
        record_traces
    ) >"$built/log" 2>&1
    # shellcheck disable=SC2181 # as a condition, it would run on after a failure
    if [ $? != 0 ]; then
        echo "Bail out! Recording failed: $(tail -n 5 "$built/log" | tr '\n' ' ')"
        return 1
    fi
    TRACES=$built PYTHONPATH=$LITL_BUILD/python:$LITL_SOURCE/tests/tables OPENBLAS_NUM_THREADS=1 \
        env --default-signal=INT "$1" -B "$LITL_SOURCE/tests/cases.py" "${@:2}"
}
