# rattler-build --variant NAME=VALUE chooses another.
c_compiler: [gcc]
c_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.17"]
mpi: [openmpi]
python: ["3.12"]
