dnl Finds the MPIs to build for.
AC_ARG_WITH([mpi],
  [AS_HELP_STRING([--without-mpi], [build neither liblitl-mpi nor litl_merge_mpi])],
  [], [with_mpi=check])
AC_ARG_VAR([MPICC], [the MPI compiler wrapper to take flags from (mpicc)])
AC_ARG_VAR([MPI_CFLAGS], [compiler flags for MPI, instead of those of MPICC])
AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, instead of those of MPICC])
have_mpi=no
AS_IF([test "$with_mpi" != no],
  [AS_IF([test -z "$MPI_CFLAGS$MPI_LIBS"],
    [for flag in $(${MPICC-mpicc} -show 2>/dev/null); do
       AS_CASE([$flag],
         [-I/usr/include], [],
         [-I*], [MPI_CFLAGS="$MPI_CFLAGS -isystem ${flag@%:@-I}"],
         [-D*], [MPI_CFLAGS="$MPI_CFLAGS $flag"],
         [-L*|-l*|-Wl,*], [MPI_LIBS="$MPI_LIBS $flag"])
     done])
   AC_MSG_CHECKING([for MPI 3])
   saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
   CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$MPI_LIBS $LIBS"
   AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>],
       [MPI_Request request; return PMPI_Ibarrier(MPI_COMM_WORLD, &request);])],
     [have_mpi=yes], [have_mpi="no (install libopenmpi-dev, or set MPICC)"])
   CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
   AC_MSG_RESULT([$have_mpi])
   AS_IF([test "$with_mpi" = yes && test "$have_mpi" != yes],
     [AC_MSG_ERROR([MPI is missing; install libopenmpi-dev, or set MPICC])])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
