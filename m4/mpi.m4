dnl Finds the MPIs to build for: one for the commands that end in _mpi, and one of each ABI for liblitl-mpi.
AC_ARG_WITH([mpi],
  [AS_HELP_STRING([--without-mpi], [build neither liblitl-mpi nor the commands for mpirun])],
  [], [with_mpi=check])
AC_ARG_VAR([MPICC], [the MPI compiler wrapper to take flags from (mpicc)])
AC_ARG_VAR([MPI_CFLAGS], [compiler flags for MPI, instead of those of MPICC])
AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, instead of those of MPICC])
AC_ARG_VAR([MORE_MPICC], [wrappers of further MPIs for liblitl-mpi to serve (the usual names)])

# Sets mpi_cflags and mpi_libs to the flags of a wrapper.
litl_ask_mpi_wrapper() {
  mpi_cflags= mpi_libs=
  for flag in $($[]1 -show 2>/dev/null); do
    AS_CASE([$flag],
      [-I/usr/include], [],
      [-I*], [mpi_cflags="$mpi_cflags -isystem ${flag@%:@-I}"],
      [-D*], [mpi_cflags="$mpi_cflags $flag"],
      [-L*|-l*|-Wl,*], [mpi_libs="$mpi_libs $flag"])
  done
}

# Sets mpi_abi to that of the MPI 3 that those flags lead to, or to nothing.
litl_find_mpi_abi() {
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS mpi_abi=
  CPPFLAGS="$CPPFLAGS $mpi_cflags" LIBS="$mpi_libs $LIBS"
  for abi in openmpi:OPEN_MPI mpich:MPICH_NUMVERSION other:MPI_VERSION; do
    AC_LINK_IFELSE([AC_LANG_PROGRAM([@%:@include <mpi.h>],
        [MPI_Request request; return ${abi@%:@*:} + PMPI_Ibarrier(MPI_COMM_WORLD, &request);])],
      [mpi_abi=${abi%:*}; break])
  done
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
}

# The first MPI of an ABI gives its module's header.
litl_add_mpi_abi() {
  AS_CASE([" $mpi_abis "], [*" $mpi_abi "*], [return])
  AS_CASE([$mpi_abi],
    [openmpi], [MPI_OPENMPI_CFLAGS=$mpi_cflags mpi_has_openmpi=yes],
    [mpich], [MPI_MPICH_CFLAGS=$mpi_cflags mpi_has_mpich=yes],
    [mpi_has_other=yes])
  mpi_abis="${mpi_abis:+$mpi_abis }$mpi_abi"
}

have_mpi=no mpi_abis= mpi_has_openmpi= mpi_has_mpich= mpi_has_other=
AS_IF([test "$with_mpi" != no],
  [AC_MSG_CHECKING([for MPI 3])
   mpi_cflags=$MPI_CFLAGS mpi_libs=$MPI_LIBS
   AS_IF([test -z "$MPI_CFLAGS$MPI_LIBS"], [litl_ask_mpi_wrapper "${MPICC-mpicc}"])
   MPI_CFLAGS=$mpi_cflags MPI_LIBS=$mpi_libs
   litl_find_mpi_abi
   AS_IF([test -n "$mpi_abi"],
     [litl_add_mpi_abi
      for wrapper in ${MORE_MPICC-mpicc mpicc.openmpi mpicc.mpich mpiicx mpiicc \
          /usr/lib64/openmpi/bin/mpicc /usr/lib64/mpich/bin/mpicc}; do
        litl_ask_mpi_wrapper "$wrapper"
        test -n "$mpi_libs" || continue
        litl_find_mpi_abi
        AS_CASE([$mpi_abi], [openmpi|mpich], [litl_add_mpi_abi])
      done
      have_mpi="yes ($mpi_abis)"],
     [have_mpi="no (install libopenmpi-dev, or set MPICC)"])
   AC_MSG_RESULT([$have_mpi])
   AS_IF([test "$with_mpi" = yes && test -z "$mpi_abis"],
     [AC_MSG_ERROR([MPI is missing; install libopenmpi-dev, or set MPICC])])])
AC_SUBST([MPI_OPENMPI_CFLAGS])
AC_SUBST([MPI_MPICH_CFLAGS])
AM_CONDITIONAL([HAVE_MPI], [test -n "$mpi_abis"])
AM_CONDITIONAL([HAVE_MPI_OPENMPI], [test -n "$mpi_has_openmpi"])
AM_CONDITIONAL([HAVE_MPI_MPICH], [test -n "$mpi_has_mpich"])
AM_CONDITIONAL([HAVE_MPI_OTHER], [test -n "$mpi_has_other"])
