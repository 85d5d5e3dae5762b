// Variables with C++'s symbols, and with those of Fortran compilers that the tests do not have.
#include <cstring>

#define VARIABLE(name, symbol) char name[65536] __asm__(symbol)

namespace physics
{
template <int n> struct Table {
    static char values[n];
};
template <int n> char Table<n>::values[n];

char *buffer()
{
    static char lines[65536];
    return lines;
}
} // namespace physics

VARIABLE(intel_module, "mesh_mp_u_");
VARIABLE(intel_blank, "_BLNK__");
VARIABLE(intel_common, "grid_");
VARIABLE(intel_saved, "step_$WORK.0.1");
VARIABLE(intel_module_saved, "mesh_mp_smooth_$WEIGHTS.0.2");
VARIABLE(flang_module, "_QMfieldsEv");
VARIABLE(flang_saved, "_QFrelaxEline");
VARIABLE(flang_main, "_QFEtotals");
VARIABLE(flang_common, "_QBhalos");
VARIABLE(clang_local, "parse.tokens");

extern "C" void MAIN__()
{
}

int main()
{
    std::memset(physics::Table<65536>::values, 1, 65536);
    std::memset(physics::buffer(), 1, 65536);
}
