/* Allocates through the C++ library, strdup and a wrapper of its own, and frees nothing. */
#include <cstdlib>
#include <cstring>
#include <vector>

void *kept;

namespace solver
{
void *checked_malloc(std::size_t size)
{
    return std::malloc(size);
}

void fill_vector()
{
    static auto *numbers = new std::vector<int>;

    numbers->resize(100000);
}

void copy_name()
{
    kept = strdup("eleven byte");
}

void make_mesh()
{
    kept = checked_malloc(300000);
}
} // namespace solver

int main()
{
    solver::fill_vector();
    solver::copy_name();
    solver::make_mesh();
}
