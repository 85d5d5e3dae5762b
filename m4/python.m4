dnl Finds the headers for the Python package. Its extensions keep to the stable ABI of 3.9, so they serve every
dnl later Python. A free-threaded Python has no such ABI, and gets extensions of its own.
AC_ARG_WITH([python],
  [AS_HELP_STRING([--without-python], [build no Python package])], [], [with_python=check])
AC_ARG_VAR([PYTHON], [the Python whose headers to build the package with (python3)])
AC_ARG_VAR([PYTHONDIR], [the folder to install the Python package in (LIBDIR/python)])
: "${PYTHON:=python3}"
test -n "$PYTHONDIR" || PYTHONDIR='${libdir}/python'

litl_ask_python() {
  "$PYTHON" -c "import sysconfig; print(sysconfig.$[]1 or '')" 2>&AS_MESSAGE_LOG_FD
}

have_python=no PYTHON_CFLAGS= PYTHON_SUFFIX=.abi3.so
AS_IF([test "$with_python" != no],
  [AC_MSG_CHECKING([for the headers of Python 3.9 or later])
   have_python="no (install python3-dev, or set PYTHON)"
   dnl This machine's headers may describe another processor, so a cross build must ask for them.
   AS_IF([test "$cross_compiling" = yes && test "$with_python" != yes],
     [have_python="no (a cross build needs --with-python)"],
     [python_headers=$(litl_ask_python 'get_path("include")')],
     [PYTHON_CFLAGS="-isystem '$python_headers'"
      AS_IF([test "$(litl_ask_python 'get_config_var("Py_GIL_DISABLED")')" = 1],
        [PYTHON_SUFFIX=$(litl_ask_python 'get_config_var("EXT_SUFFIX")')],
        [PYTHON_CFLAGS="$PYTHON_CFLAGS -DPy_LIMITED_API=0x03090000"])
      AC_COMPILE_IFELSE([AC_LANG_PROGRAM([@%:@include "$python_headers/Python.h"],
          [_Static_assert(PY_VERSION_HEX >= 0x03090000, "old");])],
        [have_python=yes])])
   AC_MSG_RESULT([$have_python])
   AS_IF([test "$with_python" = yes && test "$have_python" != yes],
     [AC_MSG_ERROR([the headers of Python 3.9 or later are missing; install python3-dev, or set PYTHON])])])
AC_SUBST([PYTHON_CFLAGS])
AC_SUBST([PYTHON_SUFFIX])
AM_CONDITIONAL([HAVE_PYTHON], [test "$have_python" = yes])
