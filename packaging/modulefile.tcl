
# For Environment Modules and Lmod. make install sets the folders above.
module-whatis "litl-ng $version: trace the calls, time and memory of HPC programs"
proc ModulesHelp {} {
    puts stderr "Record with litl_record, and read with litl_profile and litl_heap."
    puts stderr "The manual is $::docdir/README.md"
}
conflict litl-ng

# Unset, such a variable stands for the system's folders, which setting it would hide. The marker
# tells unloading that they were added here.
proc keep_default {name folders} {
    set marker _LITL_NG_DEFAULT_$name
    if {[module-info mode load]} {
        set wanted [expr {![info exists ::env($name)] || $::env($name) eq ""}]
    } else {
        set wanted [info exists ::env($marker)]
    }
    if {$wanted} {
        append-path $name $folders
        setenv $marker 1
    }
}
# man reads an empty element as its own list.
keep_default MANPATH {}
keep_default XDG_DATA_DIRS /usr/local/share:/usr/share

prepend-path PATH $bindir
prepend-path LD_LIBRARY_PATH $libdir
prepend-path PKG_CONFIG_PATH $pkgconfigdir
# CMake does not search every name that libdir may have.
prepend-path CMAKE_PREFIX_PATH $prefix:$cmakedir
prepend-path MANPATH $mandir
# For bash-completion.
prepend-path XDG_DATA_DIRS $datadir
if {$pythondir ne ""} {
    prepend-path PYTHONPATH $pythondir
}
