// Gives a large block back through operator delete.
#include <cstdio>
#include <cstring>

int main()
{
    const std::size_t size = 8 << 20;
    char *block = new char[size];

    std::memset(block, 1, size);
    std::printf("block %zu %zu\n", reinterpret_cast<std::size_t>(block), size);
    delete[] block;
}
