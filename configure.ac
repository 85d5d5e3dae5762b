AC_INIT([litl-ng], [0.3.0])
AC_CONFIG_SRCDIR([src/include/litl.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects nostdinc -Wall -Wno-portability])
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
AC_CHECK_FUNCS([copy_file_range strerrordesc_np])
AC_CHECK_HEADERS([sys/single_threaded.h])

AC_ARG_WITH([zstd],
  [AS_HELP_STRING([--without-zstd], [build without LITL_COMPRESS=zstd])], [], [with_zstd=check])
have_zstd="no (install libzstd-dev)"
AS_IF([test "$with_zstd" = no], [have_zstd=no],
  [PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.3],
    [have_zstd=yes
     AC_DEFINE([HAVE_ZSTD], [1], [Define to compress chunks with zstd.])],
    [AS_IF([test "$with_zstd" = yes], [AC_MSG_ERROR([zstd is missing; install libzstd-dev])])])])

AC_ARG_WITH([libdw],
  [AS_HELP_STRING([--without-libdw], [show stacks without names])], [], [with_libdw=check])
have_libdw="no (install libdw-dev)"
AS_IF([test "$with_libdw" = no], [have_libdw=no],
  [PKG_CHECK_MODULES([DW], [libdw >= 0.171 libelf],
    [have_libdw=yes
     AC_DEFINE([HAVE_LIBDW], [1], [Define to name functions with libdw.])],
    [AS_IF([test "$with_libdw" = yes], [AC_MSG_ERROR([libdw is missing; install libdw-dev])])])])
AM_CONDITIONAL([HAVE_LIBDW], [test "$have_libdw" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka="no (install libcmocka-dev)"])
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

AC_CONFIG_FILES([Makefile litl.pc:src/litl.pc.in])
AC_OUTPUT

AC_MSG_RESULT([
$PACKAGE_STRING
  prefix:   $prefix
  compiler: $CC $CFLAGS
  zstd:     $have_zstd
  libdw:    $have_libdw
  tests:    $have_cmocka
])
