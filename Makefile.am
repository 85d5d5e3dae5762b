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
	src/base/bytes.h \
	src/base/describe.c \
	src/base/describe.h \
	src/base/out.c \
	src/base/out.h \
	src/base/pages.h \
	src/base/parse.c \
	src/base/parse.h \
	src/base/path.h \
	src/base/report.c \
	src/base/report.h \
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
	src/format/layout.c \
	src/format/layout.h \
	src/format/meta.h \
	src/format/mount.h \
	src/format/recall.h \
	src/format/record.h \
	src/format/scale.c \
	src/format/scale.h \
	src/format/snapshot.h \
	src/format/transpose.c \
	src/format/transpose.h \
	src/format/unpack.c \
	src/format/unpack.h \
	src/read/catalog.c \
	src/read/catalog.h \
	src/read/chunk.c \
	src/read/chunk.h \
	src/read/describe.c \
	src/read/describe.h \
	src/read/excerpts.c \
	src/read/excerpts.h \
	src/read/legacy.h \
	src/read/legacy_events.c \
	src/read/legacy_open.c \
	src/read/merge.c \
	src/read/merge.h \
	src/read/modules.c \
	src/read/parcel.h \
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
	src/read/reader.c

# Binding at load keeps the loader out of signal handlers and allocator hooks. Threads keep our
# destructors, so dlclose must not unload us.
# The unwinder aborts if it cannot find our own frames, and musl-gcc leaves out their index.
GUEST_LDFLAGS = -Wl,-z,now -Wl,-z,nodelete -Wl,--eh-frame-hdr

lib_LTLIBRARIES = liblitl.la
liblitl_la_SOURCES = src/record/resident.c
liblitl_la_LIBADD = libcore.la
liblitl_la_LDFLAGS = $(GUEST_LDFLAGS) -version-info 0:0:0 -Wl,--version-script=$(top_srcdir)/src/liblitl.map
EXTRA_liblitl_la_DEPENDENCIES = src/liblitl.map

liblitl_alloc_la_SOURCES = \
	src/base/parse.c
liblitl_alloc_la_LIBADD = liblitl.la
# An operator that passes its call on must jump, or its frame would show in stacks.
liblitl_alloc_la_CFLAGS = $(AM_CFLAGS) -fno-builtin-malloc -fno-builtin-realloc -fexceptions \
	-foptimize-sibling-calls
liblitl_alloc_la_LDFLAGS = $(GUEST_LDFLAGS) -module -avoid-version -Wc,-static-libgcc -Wl,-rpath,'$$ORIGIN'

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
	src/print/classic.c \
	src/print/clocks.c \
	src/print/codes_template.c \
	src/print/csv.c \
	src/print/jsonl.c \
	src/print/maps.c \
	src/print/print.h \
	src/print/stack.c \
	src/print/stack.h \
	src/print/text.c \
	src/print/topology.c \
	src/select/cells.c \
	src/select/cells.h \
	src/select/codes.h \
	src/select/codes_apply.c \
	src/select/codes_read.c \
	src/select/filter.c \
	src/select/filter.h \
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
	src/heap/layout.c \
	src/heap/layout.h \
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
	src/heap/shares.c \
	src/heap/shares.h \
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
	src/answer/answer.c \
	src/answer/answer.h \
	src/answer/bitmap.c \
	src/answer/block.c \
	src/answer/canvas.c \
	src/answer/canvas.h \
	src/answer/chains.c \
	src/answer/churn.c \
	src/answer/false.c \
	src/answer/flames.c \
	src/answer/flames.h \
	src/answer/hint.c \
	src/answer/holders.h \
	src/answer/lost.c \
	src/answer/pages.c \
	src/answer/part.c \
	src/answer/picture.c \
	src/answer/picture.h \
	src/answer/ranks.c \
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
	src/export/tracks.c \
	src/export/tracks.h \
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

EXTRA_DIST = bench dev src/liblitl.map src/page

noinst_PROGRAMS = examples/hello examples/workers
examples_hello_LDADD = liblitl.la
examples_workers_LDADD = liblitl.la

include mk/answers.am
include mk/files.am
include mk/hooks.am
include mk/launch.am
include mk/lean.am
include mk/mpi.am
include mk/unwind.am
include packaging/packaging.am
include tests/tests.am
