AC_INIT([litl-ng], [0.8.0])
AC_CONFIG_SRCDIR([src/include/litl.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign tar-ustar subdir-objects nostdinc -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# The column loops rely on the vectoriser.
: "${CFLAGS=-g -O3}"
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
# liblitl.a is made from the shared library's objects, by a rule in Makefile.am.
LT_INIT([disable-static])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([objcopy is needed; install binutils])])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_SEARCH_LIBS([pthread_key_create], [pthread])
AC_SEARCH_LIBS([dlsym], [dl])
AC_CHECK_FUNCS([strerrordesc_np])
AC_CHECK_HEADERS([sys/single_threaded.h])

dnl Arguments: its name, its headers, and a statement that uses it.
AC_DEFUN([LITL_FEATURE],
  [AC_CACHE_CHECK([for $1], [litl_cv_$1],
     [AC_LINK_IFELSE([AC_LANG_PROGRAM([m4_foreach_w([header], [$2], [@%:@include <header>
])], [$3])], [litl_cv_$1=yes], [litl_cv_$1=no])])
   AS_IF([test "$litl_cv_$1" = yes],
     [AC_DEFINE(m4_toupper([HAVE_$1]), [1], [Define if the system has $1.])])])
LITL_FEATURE([mmap], [sys/mman.h], [return mmap(0, 1, PROT_READ, MAP_SHARED, 0, 0) == MAP_FAILED;])
LITL_FEATURE([MAP_ANONYMOUS], [sys/mman.h], [return MAP_ANONYMOUS;])
LITL_FEATURE([MAP_POPULATE], [sys/mman.h], [return MAP_POPULATE;])
LITL_FEATURE([posix_fallocate], [fcntl.h], [(void)posix_fallocate; return posix_fallocate(0, 0, 1);])
LITL_FEATURE([SYS_gettid], [sys/syscall.h], [return SYS_gettid;])
AM_CONDITIONAL([HAVE_MMAP], [test "$litl_cv_mmap" = yes])
have_mmap=$litl_cv_mmap
AS_IF([test "$have_mmap" = no],
  [have_mmap="no (a kill loses buffered events; liblitl-alloc and litl_record are left out)"])

# Without pkg-config, a library is not found even if it is installed.
AS_IF([test -z "$PKG_CONFIG"], [first="pkg-config, which finds "], [first=])

dnl Arguments: its name, its pkg-config prefix and modules, its Debian package, what it gives.
AC_DEFUN([LITL_OPTIONAL],
  [AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $5])], [], [with_$1=check])
   have_$1="no (install ${first}$4)"
   AS_IF([test "$with_$1" = no], [have_$1=no],
     [PKG_CHECK_MODULES([$2], [$3],
       [have_$1=yes
        AC_DEFINE(m4_toupper([HAVE_$1]), [1], [Define to build with $5.])],
       [AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([$1 is not found; install ${first}$4])])])])])
LITL_OPTIONAL([zstd], [ZSTD], [libzstd >= 1.3], [libzstd-dev], [LITL_COMPRESS=zstd])
LITL_OPTIONAL([libdw], [DW], [libdw >= 0.171 libelf zlib >= 1.2.9], [libdw-dev], [names in stacks])
LITL_OPTIONAL([libdeflate], [DEFLATE], [libdeflate], [libdeflate-dev],
  [faster reading of compressed debug files])
LITL_OPTIONAL([libpng], [PNG], [libpng >= 1.6.22], [libpng-dev], [litl_heap bitmap])
LITL_OPTIONAL([libedit], [EDIT], [libedit], [libedit-dev], [line editing in litl_heap shell])
LITL_OPTIONAL([otf2], [OTF2], [otf2 >= 3.0], [libopen-trace-format2-dev], [litl_convert --to otf2])
LITL_OPTIONAL([zlib], [ZLIB], [zlib >= 1.2.9], [zlib1g-dev], [.gz files from litl_convert])
AM_CONDITIONAL([HAVE_LIBDW], [test "$have_libdw" = yes])

dnl Only one file uses it, so its flags say whether it is there.
AC_ARG_WITH([tinfo],
  [AS_HELP_STRING([--without-tinfo], [have watch print screen after screen, and never redraw])],
  [], [with_tinfo=check])
have_tinfo=no
AS_IF([test "$with_tinfo" != no],
  [PKG_CHECK_MODULES([TINFO], [tinfo], [have_tinfo=yes TINFO_CFLAGS="$TINFO_CFLAGS -DHAVE_TINFO"],
    [have_tinfo="no (install ${first}libncurses-dev)"
     AS_IF([test "$with_tinfo" = yes], [AC_MSG_ERROR([tinfo is not found; install ${first}libncurses-dev])])])])

AC_ARG_WITH([libiberty],
  [AS_HELP_STRING([--without-libiberty], [demangle only Fortran and short C++ names])],
  [], [with_libiberty=check])
have_libiberty=no
AS_IF([test "$with_libiberty" != no],
  [have_libiberty="no (install libiberty-dev)"
   AC_CHECK_HEADERS([libiberty/demangle.h demangle.h],
     [AC_CHECK_LIB([iberty], [dlang_demangle],
       [AC_CHECK_DECL([DMGL_NO_RECURSE_LIMIT], [have_libiberty=yes], [], [@%:@include <$ac_header>])])
      break])])
dnl It is a static library, and goes into liblitl-symbols.so too.
AS_IF([test "$have_libiberty" = yes],
  [saved_LIBS=$LIBS saved_CFLAGS=$CFLAGS
   LIBS="-liberty -shared -Wl,-z,text $LIBS" CFLAGS="$CFLAGS -fPIC"
   AC_LINK_IFELSE([AC_LANG_CALL([], [ada_demangle])], [],
     [have_libiberty="no (libiberty.a was not compiled with -fPIC)"])
   LIBS=$saved_LIBS CFLAGS=$saved_CFLAGS])
AS_IF([test "$have_libiberty" = yes],
  [AC_SUBST([IBERTY_LIBS], [-liberty])
   AC_DEFINE([HAVE_LIBIBERTY], [1], [Define to demangle with libiberty.])
   AC_CHECK_LIB([iberty], [rust_demangle_callback],
     [AC_DEFINE([HAVE_RUST_DEMANGLE_CALLBACK], [1], [Define if libiberty has this function.])])],
  [test "$with_libiberty" = yes], [AC_MSG_ERROR([libiberty is not found; install libiberty-dev])])

AC_ARG_WITH([hwloc],
  [AS_HELP_STRING([--without-hwloc], [record no topology])], [], [with_hwloc=yes])
AS_IF([test "$with_hwloc" != no],
  [PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.5], [hwloc_libdir=$($PKG_CONFIG --variable=libdir hwloc)],
    [AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <hwloc.h>],
        [_Static_assert(HWLOC_API_VERSION >= 0x20500, "old");])],
      [hwloc_libdir=/usr/lib],
      [AC_MSG_ERROR([hwloc 2.5 or later is missing; install libhwloc-dev, or give --without-hwloc])])])
   AC_DEFINE([HAVE_HWLOC], [1], [Define to record the topology with hwloc.])
   AC_DEFINE_UNQUOTED([HWLOC_LIBDIR], ["$hwloc_libdir"], [Where to look first for hwloc.])])

m4_include([m4/hooks.m4])
m4_include([m4/mpi.m4])
m4_include([m4/private_copies.m4])
m4_include([m4/python.m4])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
  [have_cmocka="no (install ${first}libcmocka-dev)"])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_DEFUN([LITL_TRY_CFLAG],
  [AC_MSG_CHECKING([whether $CC takes $1])
   saved_CFLAGS=$CFLAGS
   CFLAGS="$CFLAGS -Werror $1"
   AC_COMPILE_IFELSE([AC_LANG_PROGRAM()],
     [AC_MSG_RESULT([yes])
      TUNING_CFLAGS="$TUNING_CFLAGS $1"],
     [AC_MSG_RESULT([no])])
   CFLAGS=$saved_CFLAGS])
# Skylake cores decode a jump slowly when it crosses a 32-byte boundary.
LITL_TRY_CFLAG([-Wa,-mbranches-within-32B-boundaries])
LITL_TRY_CFLAG([-fno-plt])
AC_SUBST([TUNING_CFLAGS])

AC_CONFIG_FILES([Makefile litl.pc:src/litl.pc.in litl-mpi.pc:src/litl-mpi.pc.in])
AC_OUTPUT

AC_MSG_RESULT([
$PACKAGE_STRING
  prefix:   $prefix
  compiler: $CC $CFLAGS
  mmap:     $have_mmap
  zstd:     $have_zstd
  libdw:    $have_libdw
  libdeflate: $have_libdeflate
  libiberty: $have_libiberty
  libpng:   $have_libpng
  libedit:  $have_libedit
  tinfo:    $have_tinfo
  otf2:     $have_otf2
  zlib:     $have_zlib
  hwloc:    $with_hwloc
  MPI:      $have_mpi
  Python:   $have_python
  tests:    $have_cmocka
])
