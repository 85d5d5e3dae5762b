ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(top_builddir) -I$(top_srcdir) -I$(top_srcdir)/src -I$(top_srcdir)/src/include $(ZSTD_CFLAGS) \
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

# What liblitl-mpi shares with liblitl, where it is hidden. Its users add libzstd or zstd_loader.c.
noinst_LTLIBRARIES = libfiles.la
libfiles_la_SOURCES = \
	src/archive/archive.h \
	src/archive/copy.c \
	src/archive/merge.c \
	src/archive/plan.c \
	src/archive/split.c \
	src/base/access.c \
	src/base/access.h \
	src/base/bytes.h \
	src/base/changes.c \
	src/base/changes.h \
	src/base/cores.c \
	src/base/cores.h \
	src/base/counter.c \
	src/base/counter.h \
	src/base/cpu.c \
	src/base/cpu.h \
	src/base/elf_reader.h \
	src/base/executable.c \
	src/base/executable.h \
	src/base/filesystem.c \
	src/base/filesystem.h \
	src/base/launcher.c \
	src/base/launcher.h \
	src/base/mount.h \
	src/base/name.c \
	src/base/name.h \
	src/base/out.c \
	src/base/out.h \
	src/base/pages.h \
	src/base/parallel.c \
	src/base/parallel.h \
	src/base/parse.c \
	src/base/parse.h \
	src/base/path.h \
	src/base/pipeline.c \
	src/base/pipeline.h \
	src/base/range_list.h \
	src/base/radix_sort.c \
	src/base/radix_sort.h \
	src/base/rank.c \
	src/base/rank.h \
	src/base/report.c \
	src/base/report.h \
	src/base/report_log.c \
	src/base/report_log.h \
	src/base/secret_names.c \
	src/base/secret_names.h \
	src/base/secrets.c \
	src/base/secrets.h \
	src/base/signals.c \
	src/base/signals.h \
	src/base/table.c \
	src/base/table.h \
	src/base/text.c \
	src/base/text.h \
	src/base/text_file.c \
	src/base/text_file.h \
	src/base/thread_id.h \
	src/base/vec.c \
	src/base/vec.h \
	src/base/thread_pool.c \
	src/base/thread_pool.h \
	src/base/workers.c \
	src/base/workers.h \
	src/format/codings.h \
	src/format/column.h \
	src/format/column_avx2.c \
	src/format/column_avx512.c \
	src/format/column_pack.c \
	src/format/column_pack_avx512.c \
	src/format/column_plan.h \
	src/format/column_read.c \
	src/format/column_vector.h \
	src/format/compress.c \
	src/format/compress.h \
	src/format/cpu_events.h \
	src/format/crc32c.c \
	src/format/crc32c.h \
	src/format/excerpt.c \
	src/format/excerpt.h \
	src/format/frame_model.h \
	src/format/heap_brief.h \
	src/format/heap_decoder.h \
	src/format/heap_model.h \
	src/format/heap_pack.c \
	src/format/heap_packer.h \
	src/format/heap_times.c \
	src/format/heap_times.h \
	src/format/heap_unpack.c \
	src/format/heap_walk.c \
	src/format/heap_window.c \
	src/format/huffman.h \
	src/format/huffman_pack.c \
	src/format/huffman_read.c \
	src/format/journal.h \
	src/format/layout.c \
	src/format/layout.h \
	src/format/lockfile.c \
	src/format/lockfile.h \
	src/format/meta.h \
	src/format/mpi_counts.h \
	src/format/mpi_events.h \
	src/format/mpi_members.h \
	src/format/occupant.c \
	src/format/occupant.h \
	src/format/outcome.h \
	src/format/outfile.c \
	src/format/outfile.h \
	src/format/owner.c \
	src/format/owner.h \
	src/format/pack.c \
	src/format/pack.h \
	src/format/pack_calls.c \
	src/format/pack_shapes.c \
	src/format/pack_survey.c \
	src/format/packer.h \
	src/format/recall.h \
	src/format/record.h \
	src/format/repeats.h \
	src/format/replace.c \
	src/format/replace.h \
	src/format/role.c \
	src/format/role.h \
	src/format/scale.c \
	src/format/scale.h \
	src/format/side.c \
	src/format/side.h \
	src/format/snapshot.h \
	src/format/stacks_pack.c \
	src/format/stacks_unpack.c \
	src/format/sync.c \
	src/format/sync.h \
	src/format/tracers.h \
	src/format/transpose.c \
	src/format/transpose.h \
	src/format/unpack.c \
	src/format/unpack.h \
	src/format/writer.c \
	src/format/writer.h \
	src/read/align.c \
	src/read/align.h \
	src/read/chunk.c \
	src/read/chunk.h \
	src/read/companions.c \
	src/read/cursor.c \
	src/read/cursor.h \
	src/read/event_copy.h \
	src/read/event_layout.c \
	src/read/event_layout.h \
	src/read/event_text.c \
	src/read/event_text.h \
	src/read/excerpts.c \
	src/read/excerpts.h \
	src/read/function_names.c \
	src/read/function_names.h \
	src/read/gaps.c \
	src/read/gaps.h \
	src/read/jobs.c \
	src/read/jobs.h \
	src/read/journal.c \
	src/read/journal.h \
	src/read/journal_apply.c \
	src/read/kept.h \
	src/read/legacy.h \
	src/read/legacy_events.c \
	src/read/legacy_open.c \
	src/read/load_metadata.c \
	src/read/load_metadata.h \
	src/read/member.c \
	src/read/member.h \
	src/read/modules.c \
	src/read/outcome.c \
	src/read/outcome.h \
	src/read/output.c \
	src/read/output.h \
	src/read/parts.c \
	src/read/parts.h \
	src/read/parts_share.c \
	src/read/paths.c \
	src/read/paths.h \
	src/read/process_summary.c \
	src/read/recover.c \
	src/read/recover.h \
	src/read/roles.c \
	src/read/roles.h \
	src/read/snapshot.c \
	src/read/snapshot.h \
	src/read/set_end.c \
	src/read/set_end.h \
	src/read/source.c \
	src/read/source.h \
	src/read/spill.c \
	src/read/spill.h \
	src/read/stack_hash.c \
	src/read/stack_hash.h \
	src/read/stacks.c \
	src/read/stacks.h \
	src/read/stream_reader.c \
	src/read/stream_reader.h \
	src/read/stream_times.c \
	src/read/time_heap.h \
	src/read/topology.c \
	src/read/topology.h \
	src/read/trace_set.c \
	src/read/trace_set.h \
	src/read/trace_set_memory.c \
	src/read/walk.c \
	src/read/walk.h \
	src/read/read_ahead.c \
	src/read/read_ahead.h \
	src/read/wide_merge.c \
	src/read/wide_merge.h

# All of liblitl. The commands link it whole, since they use its hidden parts.
noinst_LTLIBRARIES += libcore.la
libcore_la_LIBADD = libfiles.la $(ZSTD_LIBS)
libcore_la_SOURCES = \
	src/compat/archive.c \
	src/compat/fatal.h \
	src/compat/read.c \
	src/compat/thread_cursor.c \
	src/compat/thread_cursor.h \
	src/compat/write.c \
	src/read/batch.c \
	src/read/batch.h \
	src/read/namer.c \
	src/read/namer.h \
	src/read/reader.c \
	src/record/address_space.c \
	src/record/address_space.h \
	src/record/backing.c \
	src/record/backing.h \
	src/record/calibrate.c \
	src/record/calibrate.h \
	src/record/checked_file.c \
	src/record/checked_file.h \
	src/record/clock.c \
	src/record/clock.h \
	src/record/clock_offsets.c \
	src/record/clock_offsets.h \
	src/record/control.c \
	src/record/control.h \
	src/record/define.c \
	src/record/define.h \
	src/record/discover.c \
	src/record/dump.c \
	src/record/dump.h \
	src/record/dump_capture.c \
	src/record/dump_copy.c \
	src/record/dump_name.c \
	src/record/fields.c \
	src/record/fields.h \
	src/record/flush.c \
	src/record/fortran.c \
	src/record/gate.c \
	src/record/gate.h \
	src/record/guard.c \
	src/record/guard.h \
	src/record/handover.c \
	src/record/handover.h \
	src/record/lane.c \
	src/record/lane.h \
	src/record/lane_memory.c \
	src/record/lock.h \
	src/record/machine.c \
	src/record/machine.h \
	src/record/named.c \
	src/record/named.h \
	src/record/placement.c \
	src/record/placement.h \
	src/record/preload.c \
	src/record/preload.h \
	src/record/probe.c \
	src/record/probe.h \
	src/record/process_chunk.c \
	src/record/process_end.c \
	src/record/put.h \
	src/record/registry.c \
	src/record/registry.h \
	src/record/settings.c \
	src/record/settings.h \
	src/record/sink.c \
	src/record/sink.h \
	src/record/slices.c \
	src/record/slices.h \
	src/record/snapshot.c \
	src/record/stage.c \
	src/record/stage.h \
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
liblitl_la_SOURCES = src/record/nodelete.c src/record/zstd_loader.c src/record/zstd_start.c
# libcore.la would bring libzstd, which not every linker drops when it is unused.
liblitl_la_LIBADD = $(libcore_la_OBJECTS) libfiles.la
liblitl_la_LDFLAGS = $(GUEST_LDFLAGS) -version-info 0:0:0 -Wl,--version-script=$(top_srcdir)/src/liblitl.map
EXTRA_liblitl_la_DEPENDENCIES = $(libcore_la_OBJECTS) src/liblitl.map

# liblitl-mpi has these too: a rank that is not recorded preloads it alone.
sanitizer_sources = src/preload/runtime/preload_list.c src/preload/runtime/preload_list.h src/preload/runtime/sanitizer.c

liblitl_alloc_la_SOURCES = \
	$(sanitizer_sources) \
	src/base/cpu.c \
	src/base/debug_paths.c \
	src/base/executable.c \
	src/base/parse.c \
	src/base/signals.c \
	src/preload/cpu/perf_clock.c \
	src/preload/cpu/perf_clock.h \
	src/preload/cpu/sample_signal.c \
	src/preload/cpu/sample_signal.h \
	src/preload/cpu/sampler.c \
	src/preload/cpu/sampler.h \
	src/preload/cpu/tracer.c \
	src/preload/malloc/blocks.c \
	src/preload/malloc/blocks.h \
	src/preload/malloc/heaps.c \
	src/preload/malloc/heaps.h \
	src/preload/malloc/malloc.c \
	src/preload/malloc/mapped.c \
	src/preload/malloc/mapped.h \
	src/preload/malloc/mapping.c \
	src/preload/malloc/mapping.h \
	src/preload/malloc/mapping_hooks.c \
	src/preload/malloc/new.c \
	src/preload/malloc/order.c \
	src/preload/malloc/order.h \
	src/preload/malloc/routed_calls.c \
	src/preload/malloc/sample.c \
	src/preload/malloc/sample.h \
	src/preload/runtime/allocator.c \
	src/preload/runtime/allocator.h \
	src/preload/runtime/bind.c \
	src/preload/runtime/bind.h \
	src/preload/runtime/children.c \
	src/preload/runtime/children.h \
	src/preload/runtime/dlsym.c \
	src/preload/runtime/dynamic.c \
	src/preload/runtime/dynamic.h \
	src/preload/runtime/environment.c \
	src/preload/runtime/environment.h \
	src/preload/runtime/events.h \
	src/preload/runtime/exec_check.c \
	src/preload/runtime/exec_check.h \
	src/preload/runtime/functions.c \
	src/preload/runtime/functions.h \
	src/preload/runtime/got.c \
	src/preload/runtime/got.h \
	src/preload/runtime/hooks.c \
	src/preload/runtime/hooks.h \
	src/preload/runtime/imports.c \
	src/preload/runtime/imports.h \
	src/preload/runtime/journal.c \
	src/preload/runtime/journal.h \
	src/preload/runtime/libc.h \
	src/preload/runtime/lookup.c \
	src/preload/runtime/lookup.h \
	src/preload/runtime/module_map.c \
	src/preload/runtime/module_map.h \
	src/preload/runtime/module_scan.c \
	src/preload/runtime/mount_cache.c \
	src/preload/runtime/mount_cache.h \
	src/preload/runtime/mounts.c \
	src/preload/runtime/open_calls.c \
	src/preload/runtime/open_calls.h \
	src/preload/runtime/operators.h \
	src/preload/runtime/options.c \
	src/preload/runtime/options.h \
	src/preload/runtime/own_pages.c \
	src/preload/runtime/patchers.c \
	src/preload/runtime/patchers.h \
	src/preload/runtime/privileges.c \
	src/preload/runtime/real_path.c \
	src/preload/runtime/resident.c \
	src/preload/runtime/resident.h \
	src/preload/runtime/routes.c \
	src/preload/runtime/routes.h \
	src/preload/runtime/runtime.c \
	src/preload/runtime/runtime.h \
	src/preload/runtime/start.c \
	src/preload/runtime/toggle.c \
	src/preload/runtime/toggle.h \
	src/preload/runtime/tracer.c \
	src/preload/runtime/tracer.h \
	src/preload/runtime/unseen.c \
	src/preload/runtime/unseen.h \
	src/preload/runtime/user_signals.c \
	src/preload/runtime/user_signals.h \
	src/preload/runtime/waits.c \
	src/preload/snapshot/clear.c \
	src/preload/snapshot/clear.h \
	src/preload/snapshot/context.c \
	src/preload/snapshot/roots_chunk.c \
	src/preload/snapshot/roots_chunk.h \
	src/preload/snapshot/scan.c \
	src/preload/snapshot/scan.h \
	src/preload/snapshot/stop_threads.c \
	src/preload/snapshot/stop_threads.h \
	src/preload/snapshot/take.c \
	src/preload/unwind/cfi.c \
	src/preload/unwind/cfi.h \
	src/preload/unwind/cfi_entry.c \
	src/preload/unwind/cfi_find.c \
	src/preload/unwind/checked_read.c \
	src/preload/unwind/checked_read.h \
	src/preload/unwind/decompress.c \
	src/preload/unwind/decompress.h \
	src/preload/unwind/dwarf_cursor.h \
	src/preload/unwind/elf_file.c \
	src/preload/unwind/elf_file.h \
	src/preload/unwind/expression.c \
	src/preload/unwind/expression.h \
	src/preload/unwind/file_frames.c \
	src/preload/unwind/file_frames.h \
	src/preload/unwind/own_stack.c \
	src/preload/unwind/own_stack.h \
	src/preload/unwind/predict.c \
	src/preload/unwind/predict.h \
	src/preload/unwind/processor.h \
	src/preload/unwind/prologue.c \
	src/preload/unwind/prologue.h \
	src/preload/unwind/readable.h \
	src/preload/unwind/registers.c \
	src/preload/unwind/registers.h \
	src/preload/unwind/rule.c \
	src/preload/unwind/rule.h \
	src/preload/unwind/signal_frame.c \
	src/preload/unwind/stack.c \
	src/preload/unwind/stack.h \
	src/preload/unwind/stack_table.c \
	src/preload/unwind/stack_table.h \
	src/preload/unwind/step.c \
	src/preload/unwind/step.h \
	src/preload/unwind/unwind.h \
	src/preload/unwind/unwind_cached.c \
	src/preload/unwind/unwind_general.c \
	src/preload/unwind/unwind_interrupted.c
liblitl_alloc_la_LIBADD = liblitl.la
# An operator that passes its call on must jump, or its frame would show in stacks.
liblitl_alloc_la_CFLAGS = $(AM_CFLAGS) -fno-builtin-malloc -fno-builtin-realloc -fexceptions \
	-foptimize-sibling-calls $(ZLIB_CFLAGS)
liblitl_alloc_la_LDFLAGS = $(GUEST_LDFLAGS) -module -avoid-version -Wc,-static-libgcc -Wl,-rpath,'$$ORIGIN' \
	$(ALLOC_VERSION_FLAGS) $(PRIVATE_LIBS)
EXTRA_liblitl_alloc_la_DEPENDENCIES = src/preload/runtime/versions.map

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
	src/analysis/common/notes.c \
	src/analysis/common/notes.h \
	src/analysis/common/units.c \
	src/analysis/common/units.h \
	src/analysis/filter/cells.c \
	src/analysis/filter/cells.h \
	src/analysis/filter/codes.h \
	src/analysis/filter/codes_apply.c \
	src/analysis/filter/codes_read.c \
	src/analysis/filter/filter.c \
	src/analysis/filter/filter.h \
	src/analysis/filter/kept_window.c \
	src/analysis/filter/kept_window.h \
	src/analysis/filter/missing.c \
	src/analysis/filter/missing.h \
	src/analysis/messages/channel.h \
	src/analysis/messages/channels.c \
	src/analysis/messages/channels.h \
	src/analysis/messages/communicators.c \
	src/analysis/messages/counts.c \
	src/analysis/messages/links.c \
	src/analysis/messages/links.h \
	src/analysis/messages/message.h \
	src/analysis/messages/messages.c \
	src/analysis/messages/messages.h \
	src/analysis/messages/pairing.c \
	src/analysis/messages/plain_pairs.h \
	src/analysis/messages/postings.c \
	src/analysis/messages/postings.h \
	src/analysis/messages/ranks.c \
	src/analysis/messages/ranks.h \
	src/analysis/messages/records.h \
	src/analysis/messages/remote.c \
	src/analysis/messages/remote.h \
	src/analysis/messages/requests.h \
	src/analysis/spans/spans.c \
	src/analysis/spans/spans.h \
	src/analysis/spans/traced_calls.c \
	src/analysis/spans/traced_calls.h \
	src/output/json/json.c \
	src/output/json/json.h \
	src/output/print/classic.c \
	src/output/print/clocks.c \
	src/output/print/codes_template.c \
	src/output/print/csv.c \
	src/output/print/event_counts.c \
	src/output/print/event_counts.h \
	src/output/print/jsonl.c \
	src/output/print/kept.c \
	src/output/print/kept.h \
	src/output/print/maps.c \
	src/output/print/print.h \
	src/output/print/row_source.c \
	src/output/print/row_source.h \
	src/output/print/rows.c \
	src/output/print/rows.h \
	src/output/print/stack.c \
	src/output/print/stack.h \
	src/output/print/summary.c \
	src/output/print/text.c \
	src/output/print/text_queue.c \
	src/output/print/text_queue.h \
	src/output/print/topology.c \
	src/output/print/totals.c \
	src/output/print/totals.h \
	src/output/print/trouble.c \
	src/output/table/text_column.c \
	src/output/table/text_column.h \
	src/preload/runtime/options.c \
	utils/common/cli.c \
	utils/common/cli.h \
	utils/common/filter_options.c \
	utils/common/filter_options.h \
	utils/common/summary_limits.c \
	utils/common/summary_limits.h \
	utils/common/symbol_options.c \
	utils/common/symbol_options.h \
	utils/litl_record/claim.c \
	utils/litl_record/claim.h \
	utils/litl_record/compact.c \
	utils/litl_record/compact.h \
	utils/litl_record/ending.c \
	utils/litl_record/functions.c \
	utils/litl_record/gather.c \
	utils/litl_record/launch.h \
	utils/litl_record/preload.c \
	utils/litl_record/prepare.c \
	utils/litl_record/program.c \
	utils/litl_record/rank_name.c \
	utils/litl_record/rank_name.h \
	utils/litl_record/task_mark.c \
	utils/litl_record/task_mark.h \
	utils/litl_record/task_name.c \
	utils/litl_record/task_name.h \
	utils/litl_record/witness.c \
	utils/litl_record/witness.h \
	utils/litl_record/run.c \
	utils/litl_record/untraced.c
libcommands_la_LIBADD = libsymbols.la -lm

noinst_LTLIBRARIES += libsymbols.la
libsymbols_la_CPPFLAGS = $(AM_CPPFLAGS) $(DW_CFLAGS) $(DEFLATE_CFLAGS)
libsymbols_la_LIBADD = $(DW_LIBS) $(IBERTY_LIBS)
libsymbols_la_SOURCES = \
	src/analysis/symbols/locate.c \
	src/analysis/symbols/store.c \
	src/analysis/symbols/symbols.c \
	src/analysis/symbols/symbols.h
if HAVE_LIBDW
libsymbols_la_LIBADD += $(DEFLATE_LIBS)
libsymbols_la_SOURCES += \
	src/analysis/symbols/ahead.c \
	src/analysis/symbols/callee.c \
	src/analysis/symbols/debug_sections.c \
	src/analysis/symbols/debug_sections.h \
	src/analysis/symbols/demangle.c \
	src/analysis/symbols/demangle.h \
	src/base/demangle_fortran.c \
	src/base/demangle_fortran.h \
	src/analysis/symbols/elf_file.c \
	src/analysis/symbols/elf_file.h \
	src/analysis/symbols/files.c \
	src/analysis/symbols/lookup.c \
	src/analysis/symbols/object.c \
	src/analysis/symbols/object.h \
	src/base/debug_paths.c \
	src/base/debug_paths.h

# liblitl loads this when a reader is asked for names.
lib_LTLIBRARIES += liblitl-symbols.la
liblitl_symbols_la_SOURCES = src/analysis/symbols/module.c
liblitl_symbols_la_LIBADD = libsymbols.la libfiles.la $(ZSTD_LIBS)
liblitl_symbols_la_LDFLAGS = -module -avoid-version -Wl,--exclude-libs,libiberty.a
endif

noinst_LTLIBRARIES += libheap.la
# Counters that are stored one at a time and then loaded in pairs would stall every event.
libheap_la_CFLAGS = $(AM_CFLAGS) -fno-tree-slp-vectorize
libheap_la_SOURCES = \
	src/analysis/common/arrays.h \
	src/analysis/common/incomplete.c \
	src/analysis/common/incomplete.h \
	src/analysis/common/nearest_names.c \
	src/analysis/common/nearest_names.h \
	src/analysis/common/process_ends.c \
	src/analysis/common/process_ends.h \
	src/analysis/graph/chains.c \
	src/analysis/graph/collect.c \
	src/analysis/graph/diff.c \
	src/analysis/graph/dominators.c \
	src/analysis/graph/false_pointers.c \
	src/analysis/graph/graph.c \
	src/analysis/graph/graph.h \
	src/analysis/graph/link.c \
	src/analysis/graph/lost.c \
	src/analysis/graph/owners.c \
	src/analysis/graph/paths.c \
	src/analysis/graph/queries.h \
	src/analysis/graph/roots.c \
	src/analysis/graph/roots.h \
	src/analysis/graph/scan.c \
	src/analysis/graph/scan.h \
	src/analysis/graph/steps.h \
	src/analysis/graph/type_table.c \
	src/analysis/graph/type_table.h \
	src/analysis/graph/types.c \
	src/analysis/heap/accounting.c \
	src/analysis/heap/accounting.h \
	src/analysis/heap/array_copy.c \
	src/analysis/heap/array_copy.h \
	src/analysis/heap/block_story.c \
	src/analysis/heap/blocks.c \
	src/analysis/heap/blocks.h \
	src/analysis/heap/cell_classes.c \
	src/analysis/heap/change_log.c \
	src/analysis/heap/change_log.h \
	src/analysis/heap/checkpoints.c \
	src/analysis/heap/checkpoints.h \
	src/analysis/heap/combine.c \
	src/analysis/heap/combine.h \
	src/analysis/heap/diff.c \
	src/analysis/heap/finding.c \
	src/analysis/heap/gather.c \
	src/analysis/heap/gather.h \
	src/analysis/heap/gather_flames.c \
	src/analysis/heap/gather_flames.h \
	src/analysis/heap/gather_stacks.c \
	src/analysis/heap/heap_analysis.c \
	src/analysis/heap/heap_analysis.h \
	src/analysis/heap/heap_events.c \
	src/analysis/heap/heap_events.h \
	src/analysis/heap/heap_names.c \
	src/analysis/heap/heap_names.h \
	src/analysis/heap/history.c \
	src/analysis/heap/history.h \
	src/analysis/heap/kept_start.c \
	src/analysis/heap/kept_start.h \
	src/analysis/heap/layout.c \
	src/analysis/heap/layout.h \
	src/analysis/heap/leaks.c \
	src/analysis/heap/live_heap.c \
	src/analysis/heap/live_heap.h \
	src/analysis/heap/lone_heap.c \
	src/analysis/heap/lone_heap.h \
	src/analysis/heap/mappings.c \
	src/analysis/heap/mark_counts.c \
	src/analysis/heap/mark_counts.h \
	src/analysis/heap/moment.c \
	src/analysis/heap/moment.h \
	src/analysis/heap/pages.c \
	src/analysis/heap/plain_events.c \
	src/analysis/heap/plain_events.h \
	src/analysis/heap/process_copy.c \
	src/analysis/heap/process_copy.h \
	src/analysis/heap/peaks.c \
	src/analysis/heap/peaks.h \
	src/analysis/heap/process_heap.c \
	src/analysis/heap/process_heap.h \
	src/analysis/heap/process_replay.c \
	src/analysis/heap/process_replay.h \
	src/analysis/heap/range_set.c \
	src/analysis/heap/range_set.h \
	src/analysis/heap/ranges.c \
	src/analysis/heap/ranges.h \
	src/analysis/heap/raster.c \
	src/analysis/heap/raster.h \
	src/analysis/heap/reorder.c \
	src/analysis/heap/reorder.h \
	src/analysis/heap/replay.c \
	src/analysis/heap/replay.h \
	src/analysis/heap/replay_errors.c \
	src/analysis/heap/results.h \
	src/analysis/heap/round.h \
	src/analysis/heap/round_advance.c \
	src/analysis/heap/rounds.c \
	src/analysis/heap/scope.c \
	src/analysis/heap/scope.h \
	src/analysis/heap/site_match.c \
	src/analysis/heap/site_match.h \
	src/analysis/heap/site_totals.c \
	src/analysis/heap/slices.c \
	src/analysis/heap/stack_records.c \
	src/analysis/heap/stack_records.h \
	src/analysis/heap/summary.c \
	src/analysis/heap/suppress.c \
	src/analysis/heap/suppress.h \
	src/analysis/heap/touched.c \
	src/analysis/heap/touched.h \
	src/analysis/heap/warnings.c \
	src/analysis/heap/warnings.h \
	src/analysis/sites/calls.c \
	src/analysis/sites/calls.h \
	src/analysis/sites/flames.c \
	src/analysis/sites/flames.h \
	src/analysis/sites/origin.h \
	src/analysis/sites/shares.c \
	src/analysis/sites/shares.h \
	src/analysis/sites/stack_key.c \
	src/analysis/sites/tree.c \
	src/analysis/sites/tree.h

bin_PROGRAMS = litl_print litl_merge litl_split litl_heap litl_convert
LDADD = libcommands.la libcore.la
litl_print_SOURCES = utils/litl_print.c
litl_merge_SOURCES = utils/litl_merge.c
litl_split_SOURCES = utils/litl_split.c
litl_record_SOURCES = utils/litl_record/main.c
litl_heap_SOURCES = \
	utils/common/cli_words.c \
	utils/common/cli_words.h \
	utils/litl_heap/bitmap.c \
	utils/litl_heap/block.c \
	utils/litl_heap/canvas.c \
	utils/litl_heap/canvas.h \
	utils/litl_heap/churn.c \
	utils/litl_heap/diff.c \
	utils/litl_heap/leaks.c \
	utils/litl_heap/main.c \
	utils/litl_heap/options.c \
	utils/litl_heap/options.h \
	utils/litl_heap/pages.c \
	utils/litl_heap/part.c \
	utils/litl_heap/shell.c \
	utils/litl_heap/shell.h \
	utils/litl_heap/subcommands.c \
	utils/litl_heap/top.c \
	utils/litl_heap/why.c
litl_heap_CPPFLAGS = $(AM_CPPFLAGS) $(PNG_CFLAGS) $(EDIT_CFLAGS)
heap_libraries = libwatch.la libreport.la libheap.la $(LDADD) $(PNG_LIBS) $(EDIT_LIBS)
litl_heap_LDADD = libcluster_none.la $(heap_libraries)
litl_convert_SOURCES = \
	src/output/export/block_writer.c \
	src/output/export/block_writer.h \
	src/output/export/chrome.c \
	src/output/export/ctf.c \
	src/output/export/ctf_streams.c \
	src/output/export/ctf_streams.h \
	src/output/export/export.c \
	src/output/export/export.h \
	src/output/export/exporters.c \
	src/output/export/exporters.h \
	src/output/export/file_writer.c \
	src/output/export/file_writer.h \
	src/output/export/flows.c \
	src/output/export/flows.h \
	src/output/export/folded.c \
	src/output/export/folder.c \
	src/output/export/folder.h \
	src/output/export/gauges.c \
	src/output/export/gauges.h \
	src/output/export/gzip_writer.c \
	src/output/export/gzip_writer.h \
	src/output/export/items.c \
	src/output/export/items.h \
	src/output/export/litl.c \
	src/output/export/nesting.c \
	src/output/export/nesting.h \
	src/output/export/otf2.c \
	src/output/export/otf2_attributes.h \
	src/output/export/otf2_calls.c \
	src/output/export/otf2_calls.h \
	src/output/export/otf2_communicators.c \
	src/output/export/otf2_definitions.c \
	src/output/export/otf2_definitions.h \
	src/output/export/otf2_events.c \
	src/output/export/otf2_events.h \
	src/output/export/otf2_files.c \
	src/output/export/otf2_groups.c \
	src/output/export/otf2_groups.h \
	src/output/export/otf2_mpi.c \
	src/output/export/otf2_mpi.h \
	src/output/export/otf2_parts.c \
	src/output/export/otf2_parts.h \
	src/output/export/otf2_samples.c \
	src/output/export/otf2_teams.c \
	src/output/export/otf2_teams.h \
	src/output/export/otf2_threads.c \
	src/output/export/otf2_windows.c \
	src/output/export/paje.c \
	src/output/export/paje_lines.c \
	src/output/export/paje_lines.h \
	src/output/export/parts.c \
	src/output/export/parts.h \
	src/output/export/perfetto.c \
	src/output/export/pprof.c \
	src/output/export/profile.c \
	src/output/export/proto.h \
	src/output/export/source_lines.c \
	src/output/export/source_lines.h \
	src/output/export/timeline.c \
	src/output/export/timeline.h \
	src/output/export/timeline_format.h \
	src/output/export/timeline_parts.c \
	src/output/export/timeline_reading.h \
	src/output/export/track_events.c \
	src/output/export/track_events.h \
	src/output/export/tracks.c \
	src/output/export/tracks.h \
	src/output/export/viewer_ids.c \
	src/output/export/viewer_ids.h \
	src/output/export/window.c \
	src/output/export/window.h \
	utils/litl_convert.c
litl_convert_CPPFLAGS = $(AM_CPPFLAGS) $(OTF2_CFLAGS) $(ZLIB_CFLAGS)
litl_convert_LDADD = libheap.la $(LDADD) $(OTF2_LIBS) $(ZLIB_LIBS)

# The hooks cannot take their own memory from the allocator that they watch.
if HAVE_MMAP
lib_LTLIBRARIES += liblitl-alloc.la
bin_PROGRAMS += litl_record
endif

if HAVE_MPI
include_HEADERS += src/include/litl_mpi.h
pkgconfig_DATA += litl-mpi.pc
lib_LTLIBRARIES += liblitl-mpi.la
liblitl_mpi_la_SOURCES = src/preload/mpi/loader.c src/preload/mpi/loader.h src/preload/mpi/module.h src/preload/mpi/wrappers.c \
	src/preload/mpi/exports.c src/preload/mpi/exports.h src/preload/runtime/dynamic.c \
	src/preload/mpi/start.h src/preload/mpi/start_hooks.c src/preload/mpi/static_mpi.c src/preload/mpi/tracer.c $(sanitizer_sources)
liblitl_mpi_la_CFLAGS = $(AM_CFLAGS)
liblitl_mpi_la_LIBADD = liblitl.la
liblitl_mpi_la_LDFLAGS = -Wl,-z,nodelete -version-info 0:0:0 -Wl,-rpath,'$$ORIGIN'

# The same sources make a module for each ABI.
mpi_gather_sources = \
	src/preload/mpi/calls.c \
	src/preload/mpi/calls.h \
	src/preload/mpi/gather.c \
	src/preload/mpi/gather.h \
	src/preload/mpi/gather_jobs.c
mpi_pmi_sources = \
	src/preload/mpi/pmi.c \
	src/preload/mpi/pmi.h \
	src/preload/mpi/presence_hydra.c \
	src/preload/mpi/presence_slurm.c
mpi_module_sources = $(mpi_gather_sources) \
	src/preload/mpi/attached.c \
	src/preload/mpi/attached.h \
	src/preload/mpi/call_table.h \
	src/preload/mpi/callers.c \
	src/preload/mpi/callers.h \
	src/preload/mpi/clocks.c \
	src/preload/mpi/clocks.h \
	src/preload/mpi/collectives.c \
	src/preload/mpi/comm_members.c \
	src/preload/mpi/completions.c \
	src/preload/mpi/datatypes.c \
	src/preload/mpi/datatypes.h \
	src/preload/mpi/families.h \
	src/preload/mpi/job.c \
	src/preload/mpi/job.h \
	src/preload/mpi/members.c \
	src/preload/mpi/members.h \
	src/preload/mpi/merge.c \
	src/preload/mpi/object_calls.c \
	src/preload/mpi/objects.c \
	src/preload/mpi/objects.h \
	src/preload/mpi/parameters.h \
	src/preload/mpi/point_to_point.c \
	src/preload/mpi/polls.c \
	src/preload/mpi/presence.h \
	src/preload/mpi/quick_calls.c \
	src/preload/mpi/requests.c \
	src/preload/mpi/requests.h \
	src/preload/mpi/skipped.c \
	src/preload/mpi/skipped.h \
	src/preload/mpi/span.c \
	src/preload/mpi/span.h \
	src/preload/mpi/state.c \
	src/preload/mpi/state.h \
	src/preload/mpi/traced_calls.c \
	src/preload/mpi/traced_calls.h \
	src/preload/mpi/unseen_calls.c \
	src/preload/mpi/wait.h \
	src/preload/runtime/dynamic.c \
	src/record/zstd_loader.c
# An error handler may throw through the wrappers.
mpi_module_cflags = $(AM_CFLAGS) -fexceptions
mpi_module_flags = -module -avoid-version -shared -Wl,-rpath,'$$ORIGIN'

if HAVE_MPI_OPENMPI
lib_LTLIBRARIES += liblitl-mpi-openmpi.la
liblitl_mpi_openmpi_la_SOURCES = $(mpi_module_sources) src/preload/mpi/presence_pmix.c
liblitl_mpi_openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_OPENMPI_CFLAGS)
liblitl_mpi_openmpi_la_CFLAGS = $(mpi_module_cflags)
liblitl_mpi_openmpi_la_LIBADD = libfiles.la liblitl.la
liblitl_mpi_openmpi_la_LDFLAGS = $(mpi_module_flags)
endif

if HAVE_MPI_MPICH
lib_LTLIBRARIES += liblitl-mpi-mpich.la
liblitl_mpi_mpich_la_SOURCES = $(mpi_module_sources) $(mpi_pmi_sources)
liblitl_mpi_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_MPICH_CFLAGS)
liblitl_mpi_mpich_la_CFLAGS = $(mpi_module_cflags)
liblitl_mpi_mpich_la_LIBADD = libfiles.la liblitl.la
liblitl_mpi_mpich_la_LDFLAGS = $(mpi_module_flags)
endif

if HAVE_MPI_OTHER
lib_LTLIBRARIES += liblitl-mpi-other.la
liblitl_mpi_other_la_SOURCES = $(mpi_module_sources) $(mpi_pmi_sources)
liblitl_mpi_other_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) -DMPI_IS_LINKED
liblitl_mpi_other_la_CFLAGS = $(mpi_module_cflags)
liblitl_mpi_other_la_LIBADD = libfiles.la liblitl.la $(MPI_LIBS)
liblitl_mpi_other_la_LDFLAGS = $(mpi_module_flags)
endif

bin_PROGRAMS += litl_merge_mpi
litl_merge_mpi_SOURCES = utils/litl_merge_mpi.c utils/common/singletons.h $(mpi_gather_sources)
litl_merge_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) -DMPI_IS_LINKED
litl_merge_mpi_LDADD = $(LDADD) $(MPI_LIBS)
endif

# Not bench as a folder, which would bring along the traces in the build's folder of that name.
EXTRA_DIST = $(filter-out %/__pycache__,$(wildcard $(srcdir)/bench/*)) dev src/liblitl.map src/output/html

noinst_PROGRAMS = examples/hello examples/workers
examples_hello_LDADD = liblitl.la
examples_workers_LDADD = liblitl.la

include src/carry/carry.am
include src/record/ring.am
include src/read/cut/cut.am
include src/preload/attach/attach.am
include src/preload/functions/functions.am
include src/preload/io/io.am
include src/preload/omp/omp.am
include src/preload/pages/pages.am
include src/preload/pthread/pthread.am
include src/preload/unwind/python.am
include src/record/summary.am
include src/analysis/shortage/shortage.am
include utils/litl_profile/profile.am
include utils/litl_profile/waits.am
include src/analysis/symbols/fortran.am
include src/output/export/massif.am
include src/preload/snapshot/peak.am
include utils/report/report.am
include src/analysis/resident/resident.am
include src/analysis/numa/numa.am
include utils/common/watch.am
include utils/common/gates.am
include utils/common/cluster.am
include src/bindings/python/python.am
include packaging/packaging.am
include tests/tests.am
