/* One wrapper serves four functions, and nothing is freed. */
#include <cstdlib>

void *kept;

namespace solver
{
struct Memory {
    static void *take(std::size_t size)
    {
        return std::malloc(size);
    }
};

template <std::size_t kibibytes> void fill()
{
    kept = Memory::take(kibibytes << 10);
}
} // namespace solver

int main()
{
    solver::fill<400>();
    solver::fill<300>();
    solver::fill<200>();
    solver::fill<100>();
}
