dnl What the hooks need to know of the C library.

dnl The symbol versions of munmap and mmap64, which differ between processors. musl has none.
AC_CACHE_CHECK([for the symbol versions of munmap and mmap64], [litl_cv_mapping_versions],
  [litl_cv_mapping_versions=none
   litl_saved_flags=$CFLAGS litl_saved_link=$LDFLAGS
   dnl A sanitizer's runtime would define them, with no version.
   CFLAGS= LDFLAGS=`echo "$LDFLAGS" | $SED 's/-fsanitize[[^ ]]*//g'`
   for litl_flag in $litl_saved_flags; do
     AS_CASE([$litl_flag], [-m*|--sysroot=*|--target=*], [CFLAGS="$CFLAGS $litl_flag"])
   done
   AC_LINK_IFELSE([AC_LANG_SOURCE([[
       #include <features.h>
       #ifndef __GLIBC__
       #error no versions
       #endif
       extern int munmap(void), mmap64(void);
       int main(void) { return munmap() + mmap64(); }]])],
     [litl_cv_mapping_versions=`for litl_name in munmap mmap64; do
          $OBJDUMP -T conftest$EXEEXT | $SED -n "s/.*\(GLIBC_[[0-9.]]*\).* $litl_name\$/\1/p"
        done | xargs`
      AS_CASE([$litl_cv_mapping_versions], [GLIBC_*\ GLIBC_*], [],
        [AC_MSG_ERROR([$OBJDUMP cannot read the C library's symbol versions; install binutils])])])
   CFLAGS=$litl_saved_flags LDFLAGS=$litl_saved_link])
AS_IF([test "$litl_cv_mapping_versions" != none],
  [LIBC_BASE_VERSION=${litl_cv_mapping_versions% *} litl_mmap64_version=${litl_cv_mapping_versions#* }
   test "$LIBC_BASE_VERSION" = "$litl_mmap64_version" || LIBC_MMAP64_NODE="$litl_mmap64_version {};"
   ALLOC_VERSION_FLAGS=-Wl,--version-script=src/preload/runtime/versions.map
   AC_DEFINE_UNQUOTED([LIBC_BASE_VERSION], ["$LIBC_BASE_VERSION"], [The symbol version of munmap.])
   AC_DEFINE_UNQUOTED([LIBC_MMAP64_VERSION], ["$litl_mmap64_version"], [That of mmap64.])])
AC_SUBST([LIBC_BASE_VERSION])
AC_SUBST([LIBC_MMAP64_NODE])
AC_SUBST([ALLOC_VERSION_FLAGS])
AC_CONFIG_FILES([src/preload/runtime/versions.map])
