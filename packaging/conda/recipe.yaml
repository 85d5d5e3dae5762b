# The recipe for rattler-build, on conda-forge's packages. write_recipes.sh fills in the release.
package:
  name: litl-ng
  version: "@VERSION@"

source:
  url: "@URL@"
  sha256: "@SHA256@"

build:
  number: 0
  string: ${{ mpi }}_py${{ python | version_to_buildstring }}h${{ hash }}_${{ build_number }}
  skip: not linux
  script:
    file: build.sh

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - make
    - pkg-config
  host:
    - ${{ mpi }}
    - elfutils
    - libdeflate
    - libedit
    - libhwloc >=2.5
    - libpng
    - ncurses
    - python
    - zlib
    - zstd
    - zstd-static
    # The pkg-config files of elfutils and hwloc name these.
    - liblzma-devel
    - libxml2-devel
  run:
    - python
    # Loaded to demangle names.
    - libstdcxx
  ignore_run_exports:
    from_package:
      - liblzma-devel
      - libxml2-devel
  run_exports:
    - ${{ pin_subpackage("litl-ng", upper_bound=None) }}

tests:
  - python:
      imports: [litl]
      pip_check: false
  - script:
      - litl_record -o run.litl -- python -c "bytearray(1 << 20)"
      - litl_heap run.litl

about:
  summary: Trace the calls, time and memory of HPC programs
  description: |
    litl-ng records MPI, OpenMP, threads, I/O, CPU time and allocations in unmodified programs,
    and your own functions and events. It has the interface of LiTL 0.1.
  license: BSD-2-Clause
  license_file: COPYING
