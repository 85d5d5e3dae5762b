ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(top_builddir) -I$(top_srcdir)/src -I$(top_srcdir)/src/include $(ZSTD_CFLAGS) \
	$(HWLOC_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-fvisibility=hidden -pthread $(TUNING_CFLAGS)

include_HEADERS = \
	src/include/fut.h \
	src/include/fxt.h \
	src/include/litl.h \
	src/include/litl_config.h \
	src/include/litl_field.h \
	src/include/litl_layout.h \
	src/include/litl_merge.h \
	src/include/litl_probe.h \
	src/include/litl_read.h \
	src/include/litl_reader.h \
	src/include/litl_split.h \
	src/include/litl_timer.h \
	src/include/litl_tools.h \
	src/include/litl_types.h \
	src/include/litl_write.h

pkgconfig_DATA = litl.pc

# What liblitl-mpi shares with liblitl, where it is hidden.
noinst_LTLIBRARIES = libfiles.la
libfiles_la_LIBADD = $(ZSTD_LIBS)
libfiles_la_SOURCES = \
	src/archive/archive.h \
	src/archive/copy.c \
	src/archive/copy.h \
	src/archive/copy_legacy.c \
	src/archive/merge.c \
	src/archive/plan.c \
	src/archive/split.c \
	src/base/access.c \
	src/base/access.h \
	src/base/bytes.h \
	src/base/counter.c \
	src/base/counter.h \
	src/base/cpu.c \
	src/base/cpu.h \
	src/base/describe.c \
	src/base/describe.h \
	src/base/executable.c \
	src/base/executable.h \
	src/base/filesystem.c \
	src/base/filesystem.h \
	src/base/launcher.c \
	src/base/launcher.h \
	src/base/name.c \
	src/base/name.h \
	src/base/out.c \
	src/base/out.h \
	src/base/outfile.c \
	src/base/outfile.h \
	src/base/pages.h \
	src/base/parse.c \
	src/base/parse.h \
	src/base/path.h \
	src/base/rank.c \
	src/base/rank.h \
	src/base/report.c \
	src/base/report.h \
	src/base/secret_names.c \
	src/base/secret_names.h \
	src/base/secrets.c \
	src/base/secrets.h \
	src/base/table.c \
	src/base/table.h \
	src/base/text_file.c \
	src/base/text_file.h \
	src/base/thread_id.h \
	src/base/vec.c \
	src/base/vec.h \
	src/format/column.h \
	src/format/column_pack.c \
	src/format/column_read.c \
	src/format/compress.c \
	src/format/compress.h \
	src/format/crc32c.c \
	src/format/crc32c.h \
	src/format/excerpt.c \
	src/format/excerpt.h \
	src/format/journal.h \
	src/format/layout.c \
	src/format/layout.h \
	src/format/lockfile.c \
	src/format/lockfile.h \
	src/format/meta.h \
	src/format/mount.h \
	src/format/occupant.c \
	src/format/occupant.h \
	src/format/outcome.h \
	src/format/owner.c \
	src/format/owner.h \
	src/format/pack.c \
	src/format/pack.h \
	src/format/recall.h \
	src/format/record.h \
	src/format/replace.c \
	src/format/replace.h \
	src/format/role.c \
	src/format/role.h \
	src/format/scale.c \
	src/format/scale.h \
	src/format/side.c \
	src/format/side.h \
	src/format/snapshot.h \
	src/format/sync.c \
	src/format/sync.h \
	src/format/transpose.c \
	src/format/transpose.h \
	src/format/unpack.c \
	src/format/unpack.h \
	src/format/writer.c \
	src/format/writer.h \
	src/read/align.c \
	src/read/align.h \
	src/read/catalog.c \
	src/read/catalog.h \
	src/read/chunk.c \
	src/read/chunk.h \
	src/read/companions.c \
	src/read/describe.c \
	src/read/describe.h \
	src/read/excerpts.c \
	src/read/excerpts.h \
	src/read/form.c \
	src/read/form.h \
	src/read/gaps.c \
	src/read/gaps.h \
	src/read/input.c \
	src/read/input.h \
	src/read/jobs.c \
	src/read/jobs.h \
	src/read/journal.c \
	src/read/journal.h \
	src/read/journal_apply.c \
	src/read/learn.c \
	src/read/learn.h \
	src/read/legacy.h \
	src/read/legacy_events.c \
	src/read/legacy_open.c \
	src/read/member.c \
	src/read/member.h \
	src/read/merge.c \
	src/read/merge.h \
	src/read/modules.c \
	src/read/outcome.c \
	src/read/outcome.h \
	src/read/output.c \
	src/read/output.h \
	src/read/parcel.h \
	src/read/paths.c \
	src/read/paths.h \
	src/read/recover.c \
	src/read/recover.h \
	src/read/roles.c \
	src/read/roles.h \
	src/read/shelf.c \
	src/read/shelf.h \
	src/read/snapshot.c \
	src/read/snapshot.h \
	src/read/source.c \
	src/read/source.h \
	src/read/stacks.c \
	src/read/stacks.h \
	src/read/stream.c \
	src/read/stream.h \
	src/read/topology.c \
	src/read/topology.h \
	src/read/walk.c \
	src/read/walk.h \
	src/read/wide.c \
	src/read/wide.h

# All of liblitl. The commands link it whole, since they use its hidden parts.
noinst_LTLIBRARIES += libcore.la
libcore_la_LIBADD = libfiles.la
libcore_la_SOURCES = \
	src/compat/archive.c \
	src/compat/cursor.c \
	src/compat/cursor.h \
	src/compat/fatal.h \
	src/compat/read.c \
	src/compat/write.c \
	src/read/reader.c \
	src/record/address_space.c \
	src/record/address_space.h \
	src/record/backing.c \
	src/record/backing.h \
	src/record/calibrate.c \
	src/record/calibrate.h \
	src/record/clock.c \
	src/record/clock.h \
	src/record/control.c \
	src/record/control.h \
	src/record/define.c \
	src/record/define.h \
	src/record/describe.c \
	src/record/discover.c \
	src/record/fields.c \
	src/record/fields.h \
	src/record/flush.c \
	src/record/gate.c \
	src/record/gate.h \
	src/record/guard.c \
	src/record/guard.h \
	src/record/handover.c \
	src/record/handover.h \
	src/record/held.c \
	src/record/held.h \
	src/record/lane.c \
	src/record/lane.h \
	src/record/lane_memory.c \
	src/record/lock.h \
	src/record/machine.c \
	src/record/machine.h \
	src/record/measured.c \
	src/record/measured.h \
	src/record/named.c \
	src/record/named.h \
	src/record/placement.c \
	src/record/placement.h \
	src/record/preload.c \
	src/record/preload.h \
	src/record/probe.c \
	src/record/probe.h \
	src/record/process_end.c \
	src/record/put.h \
	src/record/registry.c \
	src/record/registry.h \
	src/record/settings.c \
	src/record/settings.h \
	src/record/sink.c \
	src/record/sink.h \
	src/record/snapshot.c \
	src/record/sys.h \
	src/record/sys_memory.c \
	src/record/sys_process.c \
	src/record/thread.c \
	src/record/thread.h \
	src/record/trace.c \
	src/record/trace.h \
	src/record/trace_clock.c \
	src/record/warn.c \
	src/record/warn.h \
	src/record/workspace.c \
	src/record/workspace.h

# Binding at load keeps the loader out of signal handlers and allocator hooks. Threads keep our
# destructors, so dlclose must not unload us.
# The unwinder aborts if it cannot find our own frames, and musl-gcc leaves out their index.
GUEST_LDFLAGS = -Wl,-z,now -Wl,-z,nodelete -Wl,--eh-frame-hdr

lib_LTLIBRARIES = liblitl.la
liblitl_la_SOURCES = src/record/resident.c src/record/zstd_loader.c
liblitl_la_LIBADD = libcore.la
liblitl_la_LDFLAGS = $(GUEST_LDFLAGS) -version-info 0:0:0 -Wl,--version-script=$(top_srcdir)/src/liblitl.map
EXTRA_liblitl_la_DEPENDENCIES = src/liblitl.map

# liblitl-mpi has these too: a rank that is not recorded preloads it alone.
sanitizer_sources = src/preload/list.c src/preload/list.h src/preload/sanitizer.c

liblitl_alloc_la_SOURCES = \
	$(sanitizer_sources) \
	src/alloc/alloc.h \
	src/alloc/bind.c \
	src/alloc/bind.h \
	src/alloc/cfi.c \
	src/alloc/cfi.h \
	src/alloc/cfi_entry.c \
	src/alloc/cfi_find.c \
	src/alloc/checked_read.c \
	src/alloc/checked_read.h \
	src/alloc/children.c \
	src/alloc/decompress.c \
	src/alloc/decompress.h \
	src/alloc/dlsym.c \
	src/alloc/dwarf_cursor.h \
	src/alloc/dynamic.c \
	src/alloc/dynamic.h \
	src/alloc/elf_file.c \
	src/alloc/elf_file.h \
	src/alloc/ending.h \
	src/alloc/environment.c \
	src/alloc/environment.h \
	src/alloc/expression.c \
	src/alloc/expression.h \
	src/alloc/file_frames.c \
	src/alloc/file_frames.h \
	src/alloc/functions.c \
	src/alloc/functions.h \
	src/alloc/got.c \
	src/alloc/got.h \
	src/alloc/guess.c \
	src/alloc/guess.h \
	src/alloc/intern.c \
	src/alloc/intern.h \
	src/alloc/journal.c \
	src/alloc/journal.h \
	src/alloc/libc.h \
	src/alloc/lookup.c \
	src/alloc/lookup.h \
	src/alloc/malloc.c \
	src/alloc/mapped.c \
	src/alloc/mapped.h \
	src/alloc/mapping.c \
	src/alloc/mapping.h \
	src/alloc/mapping_hooks.c \
	src/alloc/modules.c \
	src/alloc/modules.h \
	src/alloc/mount_cache.c \
	src/alloc/mount_cache.h \
	src/alloc/mounts.c \
	src/alloc/new.c \
	src/alloc/order.c \
	src/alloc/order.h \
	src/alloc/own_stack.c \
	src/alloc/own_stack.h \
	src/alloc/patchers.c \
	src/alloc/patchers.h \
	src/alloc/private_api.c \
	src/alloc/privileges.c \
	src/alloc/processor.h \
	src/alloc/prologue.c \
	src/alloc/prologue.h \
	src/alloc/readable.h \
	src/alloc/registers.c \
	src/alloc/registers.h \
	src/alloc/resident.c \
	src/alloc/resolve.c \
	src/alloc/routes.c \
	src/alloc/routes.h \
	src/alloc/rule.c \
	src/alloc/rule.h \
	src/alloc/sample.c \
	src/alloc/sample.h \
	src/alloc/signal_frame.c \
	src/alloc/stack.c \
	src/alloc/stack.h \
	src/alloc/start.c \
	src/alloc/step.c \
	src/alloc/step.h \
	src/alloc/toggle.c \
	src/alloc/unseen.c \
	src/alloc/unseen.h \
	src/alloc/unwind.h \
	src/alloc/unwind_cached.c \
	src/alloc/unwind_general.c \
	src/alloc/upcoming.c \
	src/alloc/upcoming.h \
	src/alloc/waits.c \
	src/base/cpu.c \
	src/base/executable.c \
	src/base/parse.c \
	src/preload/options.c \
	src/preload/options.h \
	src/preload/state.c \
	src/preload/state.h \
	src/snapshot/clear.c \
	src/snapshot/context.c \
	src/snapshot/describe.c \
	src/snapshot/describe.h \
	src/snapshot/scan.c \
	src/snapshot/scan.h \
	src/snapshot/snapshot.h \
	src/snapshot/take.c \
	src/snapshot/world.c \
	src/snapshot/world.h
liblitl_alloc_la_LIBADD = liblitl.la
# An operator that passes its call on must jump, or its frame would show in stacks.
liblitl_alloc_la_CFLAGS = $(AM_CFLAGS) -fno-builtin-malloc -fno-builtin-realloc -fexceptions \
	-foptimize-sibling-calls $(ZLIB_CFLAGS)
liblitl_alloc_la_LDFLAGS = $(GUEST_LDFLAGS) -module -avoid-version -Wc,-static-libgcc -Wl,-rpath,'$$ORIGIN' \
	$(ALLOC_VERSION_FLAGS) $(PRIVATE_LIBS)
EXTRA_liblitl_alloc_la_DEPENDENCIES = src/alloc/versions.map

# One object with only the public names global, so that no internal one meets a program's own.
staticdir = $(libdir)
static_DATA = liblitl.a
liblitl.a: libcore.la
	$(AM_V_GEN)$(CC) -r -nostdlib -o liblitl.o -Wl,--whole-archive .libs/libcore.a && \
	$(OBJCOPY) -w -G 'litl_*' -G '__litl_*' -G '__x86.*' liblitl.o && \
	rm -f $@ && $(AR) rcs $@ liblitl.o
CLEANFILES = liblitl.a liblitl.o

noinst_LTLIBRARIES += libcommands.la
libcommands_la_CPPFLAGS = $(AM_CPPFLAGS) $(DW_CFLAGS) -DLIBDIR='"$(libdir)"' \
	-DLIBDIR_FROM_BINDIR='"'"$$(realpath -ms --relative-to='$(bindir)' '$(libdir)' || echo ../lib)"'"'
libcommands_la_SOURCES = \
	src/launch/claim.c \
	src/launch/claim.h \
	src/launch/compact.c \
	src/launch/compact.h \
	src/launch/ending.c \
	src/launch/gather.c \
	src/launch/launch.h \
	src/launch/preload.c \
	src/launch/prepare.c \
	src/launch/program.c \
	src/launch/rank_name.c \
	src/launch/rank_name.h \
	src/launch/run.c \
	src/launch/untraced.c \
	src/preload/options.c \
	src/print/classic.c \
	src/print/clocks.c \
	src/print/codes_template.c \
	src/print/csv.c \
	src/print/jsonl.c \
	src/print/maps.c \
	src/print/print.h \
	src/print/stack.c \
	src/print/stack.h \
	src/print/summary.c \
	src/print/text.c \
	src/print/topology.c \
	src/print/trouble.c \
	src/print/trouble.h \
	src/select/cells.c \
	src/select/cells.h \
	src/select/codes.h \
	src/select/codes_apply.c \
	src/select/codes_read.c \
	src/select/filter.c \
	src/select/filter.h \
	src/select/missing.c \
	src/select/missing.h \
	src/symbols/locate.c \
	src/symbols/store.c \
	src/symbols/symbols.c \
	src/symbols/symbols.h \
	utils/cli.c \
	utils/cli.h \
	utils/filter_options.c \
	utils/filter_options.h \
	utils/symbol_options.c \
	utils/symbol_options.h
libcommands_la_LIBADD = $(DW_LIBS) $(IBERTY_LIBS) -lm
if HAVE_LIBDW
libcommands_la_SOURCES += \
	src/symbols/ahead.c \
	src/symbols/callee.c \
	src/symbols/demangle.c \
	src/symbols/demangle.h \
	src/symbols/demangle_fortran.c \
	src/symbols/elf_file.c \
	src/symbols/elf_file.h \
	src/symbols/files.c \
	src/symbols/lookup.c \
	src/symbols/object.h
endif

noinst_LTLIBRARIES += libheap.la
# Counters that are stored one at a time and then loaded in pairs would stall every event.
libheap_la_CFLAGS = $(AM_CFLAGS) -fno-tree-slp-vectorize
libheap_la_SOURCES = \
	src/graph/collect.c \
	src/graph/dominators.c \
	src/graph/graph.c \
	src/graph/graph.h \
	src/graph/link.c \
	src/graph/owners.c \
	src/graph/roots.c \
	src/graph/roots.h \
	src/heap/blocks.c \
	src/heap/blocks.h \
	src/heap/calls.c \
	src/heap/calls.h \
	src/heap/doubts.c \
	src/heap/doubts.h \
	src/heap/layout.c \
	src/heap/layout.h \
	src/heap/ledger.c \
	src/heap/ledger.h \
	src/heap/ledger_open.c \
	src/heap/ledgers.c \
	src/heap/ledgers.h \
	src/heap/mappings.c \
	src/heap/mappings.h \
	src/heap/moment.c \
	src/heap/moment.h \
	src/heap/must.c \
	src/heap/must.h \
	src/heap/names.c \
	src/heap/names.h \
	src/heap/notes.c \
	src/heap/notes.h \
	src/heap/range_set.c \
	src/heap/range_set.h \
	src/heap/ranges.c \
	src/heap/ranges.h \
	src/heap/raster.c \
	src/heap/raster.h \
	src/heap/reorder.c \
	src/heap/reorder.h \
	src/heap/replay.c \
	src/heap/replay.h \
	src/heap/shares.c \
	src/heap/shares.h \
	src/heap/site_match.c \
	src/heap/site_match.h \
	src/heap/study.c \
	src/heap/study.h \
	src/heap/suppress.c \
	src/heap/suppress.h \
	src/heap/touched.c \
	src/heap/touched.h \
	src/heap/tree.c \
	src/heap/tree.h \
	src/heap/words.c \
	src/heap/words.h

bin_PROGRAMS = litl_print litl_merge litl_split litl_heap litl_convert
LDADD = libcommands.la libcore.la
litl_print_SOURCES = utils/litl_print.c
litl_merge_SOURCES = utils/litl_merge.c
litl_split_SOURCES = utils/litl_split.c
litl_record_SOURCES = utils/litl_record.c
litl_heap_SOURCES = \
	src/answer/alerts.c \
	src/answer/answer.c \
	src/answer/answer.h \
	src/answer/bitmap.c \
	src/answer/block.c \
	src/answer/canvas.c \
	src/answer/canvas.h \
	src/answer/chains.c \
	src/answer/churn.c \
	src/answer/diff.c \
	src/answer/false.c \
	src/answer/flames.c \
	src/answer/flames.h \
	src/answer/gate.c \
	src/answer/hint.c \
	src/answer/holders.h \
	src/answer/leaks.c \
	src/answer/lost.c \
	src/answer/overview.c \
	src/answer/pages.c \
	src/answer/part.c \
	src/answer/picture.c \
	src/answer/picture.h \
	src/answer/ranks.c \
	src/answer/report.c \
	src/answer/sheet.c \
	src/answer/sheet.h \
	src/answer/snapshot_diff.c \
	src/answer/stats.c \
	src/answer/tally.c \
	src/answer/timeline.c \
	src/answer/timeline.h \
	src/answer/top.c \
	src/answer/tour.c \
	src/answer/types.c \
	src/answer/why.c \
	src/answer/wrappers.c \
	utils/heap_options.c \
	utils/heap_options.h \
	utils/heap_shell.c \
	utils/heap_shell.h \
	utils/heap_verbs.c \
	utils/litl_heap.c
litl_heap_CPPFLAGS = $(AM_CPPFLAGS) $(PNG_CFLAGS) $(EDIT_CFLAGS)
litl_heap_LDADD = libheap.la $(LDADD) $(PNG_LIBS) $(EDIT_LIBS)
litl_convert_SOURCES = \
	src/export/chrome.c \
	src/export/ctf.c \
	src/export/export.c \
	src/export/export.h \
	src/export/folded.c \
	src/export/folder.c \
	src/export/folder.h \
	src/export/gauges.c \
	src/export/gauges.h \
	src/export/gzip.c \
	src/export/gzip.h \
	src/export/items.c \
	src/export/items.h \
	src/export/litl.c \
	src/export/otf2.c \
	src/export/otf2.h \
	src/export/otf2_definitions.c \
	src/export/otf2_events.c \
	src/export/paje.c \
	src/export/perfetto.c \
	src/export/pprof.c \
	src/export/profile.c \
	src/export/profile.h \
	src/export/proto.h \
	src/export/spans.c \
	src/export/spans.h \
	src/export/timeline.c \
	src/export/timeline.h \
	src/export/tracks.c \
	src/export/tracks.h \
	src/export/window.c \
	src/export/window.h \
	utils/litl_convert.c
litl_convert_CPPFLAGS = $(AM_CPPFLAGS) $(OTF2_CFLAGS) $(ZLIB_CFLAGS)
litl_convert_LDADD = libheap.la $(LDADD) $(OTF2_LIBS) $(ZLIB_LIBS)

# The report's page, with its styles and scripts in place, as the bytes of a C array.
page_styles = src/page/page.css src/page/figures.css
page_scripts = \
	src/page/helpers.js \
	src/page/header.js \
	src/page/marks.js \
	src/page/chart.js \
	src/page/flame.js \
	src/page/tables.js \
	src/page/sites.js \
	src/page/histograms.js \
	src/page/ranks.js \
	src/page/map.js \
	src/page/main.js
BUILT_SOURCES = page.inc
CLEANFILES += page.inc
page.inc: src/page/page.html $(page_styles) $(page_scripts)
	$(AM_V_GEN)(cd $(srcdir) && sed $(patsubst %,-e '/STYLES/r %',$(page_styles)) \
		$(patsubst %,-e '/SCRIPTS/r %',$(page_scripts)) src/page/page.html) >$@.html && \
	od -An -v -td1 $@.html | sed 's/[0-9]\{1,\}/&,/g' >$@ && rm $@.html

# The hooks cannot take their own memory from the allocator that they watch.
if HAVE_MMAP
lib_LTLIBRARIES += liblitl-alloc.la
bin_PROGRAMS += litl_record
endif

if HAVE_MPI
include_HEADERS += src/include/litl_mpi.h
pkgconfig_DATA += litl-mpi.pc
lib_LTLIBRARIES += liblitl-mpi.la
liblitl_mpi_la_SOURCES = src/mpi/loader.c src/mpi/loader.h src/mpi/module.h src/mpi/wrappers.c \
	$(sanitizer_sources)
liblitl_mpi_la_LIBADD = liblitl.la
liblitl_mpi_la_LDFLAGS = -Wl,-z,nodelete -version-info 0:0:0 -Wl,-rpath,'$$ORIGIN'

# The same sources make a module for each ABI.
mpi_gather_sources = \
	src/mpi/calls.c \
	src/mpi/calls.h \
	src/mpi/gather.c \
	src/mpi/gather.h \
	src/mpi/gather_jobs.c
mpi_module_sources = $(mpi_gather_sources) \
	src/mpi/clocks.c \
	src/mpi/clocks.h \
	src/mpi/job.c \
	src/mpi/job.h \
	src/mpi/members.c \
	src/mpi/members.h \
	src/mpi/merge.c \
	src/mpi/presence.h \
	src/mpi/wait.h
mpi_module_flags = -module -avoid-version -shared -Wl,-rpath,'$$ORIGIN'

if HAVE_MPI_OPENMPI
lib_LTLIBRARIES += liblitl-mpi-openmpi.la
liblitl_mpi_openmpi_la_SOURCES = $(mpi_module_sources) src/mpi/presence_pmix.c
liblitl_mpi_openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_OPENMPI_CFLAGS)
liblitl_mpi_openmpi_la_LIBADD = libfiles.la liblitl.la
liblitl_mpi_openmpi_la_LDFLAGS = $(mpi_module_flags)
endif

if HAVE_MPI_MPICH
lib_LTLIBRARIES += liblitl-mpi-mpich.la
liblitl_mpi_mpich_la_SOURCES = $(mpi_module_sources) src/mpi/presence_hydra.c
liblitl_mpi_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_MPICH_CFLAGS)
liblitl_mpi_mpich_la_LIBADD = libfiles.la liblitl.la
liblitl_mpi_mpich_la_LDFLAGS = $(mpi_module_flags)
endif

if HAVE_MPI_OTHER
lib_LTLIBRARIES += liblitl-mpi-other.la
liblitl_mpi_other_la_SOURCES = $(mpi_module_sources) src/mpi/presence_hydra.c
liblitl_mpi_other_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) -DMPI_IS_LINKED
liblitl_mpi_other_la_LIBADD = libfiles.la liblitl.la $(MPI_LIBS)
liblitl_mpi_other_la_LDFLAGS = $(mpi_module_flags)
endif

bin_PROGRAMS += litl_merge_mpi
litl_merge_mpi_SOURCES = utils/litl_merge_mpi.c $(mpi_gather_sources)
litl_merge_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) -DMPI_IS_LINKED
litl_merge_mpi_LDADD = $(LDADD) $(MPI_LIBS)
endif

EXTRA_DIST = bench dev src/liblitl.map src/page

noinst_PROGRAMS = examples/hello examples/workers
examples_hello_LDADD = liblitl.la
examples_workers_LDADD = liblitl.la

include packaging/packaging.am
include tests/tests.am
