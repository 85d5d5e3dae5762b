# shellcheck shell=bash source=tests/messages/common.sh
# Debian's LAMMPS, GROMACS and HPCC: tracing changes no result, and the messages in the trace are
# those that Open MPI's own monitoring counted in the same run.
. "$LITL_SOURCE/tests/messages/common.sh"

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

# Arguments: the number of ranks, then their command.
monitor() {
    OMPI_MCA_pml=ob1,monitoring OMPI_MCA_pml_monitoring_enable=2 OMPI_MCA_pml_monitoring_enable_output=3 \
        OMPI_MCA_pml_monitoring_filename=monitored record_job "$1" mpi,malloc,io,cpu "${@:2}"
}

# The same, leaving sender, receiver, messages and bytes in `expected`. Open MPI also counts the
# making of the communicator on which we measure clocks, so an empty program's counts are taken off.
record_monitored() {
    [ -e "$built/empty" ] || mpicc.openmpi -o "$built/empty" -xc - \
        <<<$'#include <mpi.h>\nint main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }'
    monitor "$1" "$built/empty"
    cat monitored.*.prof >ours
    monitor "$@"
    awk '$1 == "E" { sign = FILENAME == "ours" ? -1 : 1; count[$2 " " $3] += sign * $6; bytes[$2 " " $3] += sign * $4 }
        END { for (pair in count) if (count[pair]) printf "%s %d %.0f\n", pair, count[pair], bytes[pair] }' \
        ours monitored.*.prof | sort >expected
}

# Argument: a file that the application writes.
expect_monitored_messages() {
    [ "$(wc -l <expected)" -ge 2 ] || fail "Open MPI has counted nothing"
    litl_convert -o out.paje --name 'MPI_*' --name 'mpi_*' run.r*.litl 2>notes
    expect_equal "$(grep 'not drawn\|not paired' notes)" ""
    python3 "$messages/traffic.py" out.paje | sort | diff expected -
    litl_print --name write --name fwrite --name fprintf --name fputs run.r0.litl >writes
    expect_in writes "/$1"
    litl_print --summary run.r*.litl >summary
    expect_in summary cpu_sample
    litl_heap --fail-over 1G leaks run.r*.litl >report
}

test_lammps_computes_the_same() {
    need_commands lmp
    launch -n 4 lmp -in "$messages/melt.lammps" -log none -var out plain >plain.log
    record_monitored 4 lmp -in "$messages/melt.lammps" -log none -var out traced >traced.log
    expect_times plain.atoms 'ITEM: TIMESTEP' 3
    cmp plain.atoms traced.atoms
    expect_monitored_messages traced.atoms
}

test_gromacs_computes_the_same() {
    need_commands gmx_mpi
    local run=(gmx_mpi -quiet mdrun -s argon.tpr -reprod -dlb no -nb cpu -ntomp 1 -pin off -deffnm)
    awk 'BEGIN {
        print "argon\n512"
        for (i = 0; i < 512; i++)
            printf "%5dAR   %5s%5d%8.3f%8.3f%8.3f\n", i + 1, "AR", i + 1, i % 8 * 0.4, int(i / 8) % 8 * 0.4, int(i / 64) * 0.4
        print "3.2 3.2 3.2"
    }' >argon.gro
    printf '%s\n' '[ defaults ]' '1 2' '[ atomtypes ]' 'AR 39.948 0 A 0.34 0.996' '[ moleculetype ]' 'AR 1' \
        '[ atoms ]' '1 AR 1 AR AR 1 0' '[ system ]' argon '[ molecules ]' 'AR 512' >argon.top
    printf '%s\n' 'nsteps = 100' 'dt = 0.005' 'nstxout = 50' 'rvdw = 0.8' 'rcoulomb = 0.8' 'gen-vel = yes' \
        'gen-temp = 100' 'gen-seed = 1' >argon.mdp
    launch -n 1 gmx_mpi -quiet grompp -f argon.mdp -c argon.gro -p argon.top -o argon.tpr >grompp.log 2>&1
    launch -n 2 "${run[@]}" plain
    record_monitored 2 "${run[@]}" traced
    [ -s plain.trr ] || fail "GROMACS has written no trajectory"
    cmp plain.trr traced.trr
    expect_monitored_messages traced.trr
}

# Only some of its results are free of times and of random seeds.
hpcc_results() {
    grep -E '^(Success|HPL_(RnormI|Xnorm1|XnormI)|MPIRandomAccess_Errors|MPIFFT_N)=' hpccoutf.txt
    rm hpccoutf.txt
}

test_hpcc_computes_the_same() {
    need_commands hpcc
    printf '%s\n' title subtitle HPL.out 8 1 100 1 20 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 \
        separator 0 0 0 0 >hpccinf.txt
    launch -n 2 hpcc
    hpcc_results >plain
    record_monitored 2 hpcc
    hpcc_results | diff plain -
    expect_in plain Success=1
    expect_in plain HPL_RnormI
    expect_monitored_messages hpccoutf.txt
}

run_tests
