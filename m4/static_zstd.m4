dnl liblitl-alloc decompresses inside malloc, where it can load nothing, and is itself loaded into
dnl every process. A private copy of that code costs a process nothing; libzstd.so slows its start.
ALLOC_ZSTD_LIBS=$ZSTD_LIBS
AS_IF([test -n "$ZSTD_LIBS"],
  [litl_static_zstd="`echo "$ZSTD_LIBS" | $SED 's/-lzstd/-Wl,-l:libzstd.a/'` -Wl,--exclude-libs,libzstd.a"
   AC_CACHE_CHECK([whether libzstd.a can go into a shared library], [litl_cv_static_zstd],
     [litl_saved_libs=$LIBS litl_saved_flags=$CFLAGS
      LIBS="$litl_static_zstd -shared -Wl,-z,text $LIBS" CFLAGS="$CFLAGS -fPIC"
      AC_LINK_IFELSE([AC_LANG_CALL([], [ZSTD_decompressDCtx])],
        [litl_cv_static_zstd=yes], [litl_cv_static_zstd=no])
      LIBS=$litl_saved_libs CFLAGS=$litl_saved_flags])
   AS_IF([test "$litl_cv_static_zstd" = yes], [ALLOC_ZSTD_LIBS=$litl_static_zstd])])
AC_SUBST([ALLOC_ZSTD_LIBS])
