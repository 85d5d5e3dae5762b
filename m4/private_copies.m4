dnl liblitl-alloc decompresses inside malloc, where it can load nothing, and is itself loaded into
dnl every process. A private copy of that code costs a process nothing. A shared library would slow
dnl its start, and take the place of another release that the program brings.
dnl Arguments: the library's name, its pkg-config prefix, its name after -l, and a function of it.
AC_DEFUN([LITL_PRIVATE_COPY],
  [AS_IF([test -n "$$2_LIBS"],
    [litl_static="`echo "$$2_LIBS" | $SED 's/-l$3/-Wl,-l:lib$3.a/'` -Wl,--exclude-libs,lib$3.a"
     AC_CACHE_CHECK([whether lib$3.a can go into a shared library], [litl_cv_static_$1],
       [litl_saved_libs=$LIBS litl_saved_flags=$CFLAGS
        LIBS="$litl_static -shared -Wl,-z,text $LIBS" CFLAGS="$CFLAGS -fPIC"
        AC_LINK_IFELSE([AC_LANG_CALL([], [$4])], [litl_cv_static_$1=yes], [litl_cv_static_$1=no])
        LIBS=$litl_saved_libs CFLAGS=$litl_saved_flags])
     AS_IF([test "$litl_cv_static_$1" = yes],
       [PRIVATE_LIBS="$PRIVATE_LIBS $litl_static"
        AC_DEFINE([HAVE_PRIVATE_$2], [1], [Define if liblitl-alloc has its own copy of $1.])])])])
LITL_PRIVATE_COPY([zstd], [ZSTD], [zstd], [ZSTD_decompressDCtx])
LITL_PRIVATE_COPY([zlib], [ZLIB], [z], [inflate])
AC_SUBST([PRIVATE_LIBS])
