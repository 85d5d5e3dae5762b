/* Allocates under C++ names, and while exceptions pass. Usage: classes [throw] */
#include <array>
#include <map>
#include <stdexcept>
#include <string>

#include "known.h"

namespace shop
{

template <typename Item> struct Shelf {
    static FRAME void stock(Item, const char *)
    {
        auto *block = new std::array<char, 4321>;

        USE(block);
        delete block;
    }
};

struct Till {
    __attribute__((always_inline)) void operator()(long count) const
    {
        Shelf<int>::stock(static_cast<int>(count), "");
    }
};

} // namespace shop

namespace
{

FRAME void open_shop(long count)
{
    shop::Till()(count);
}

struct Witness {
    ~Witness()
    {
        allocate();
    }
};

FRAME void descend(int depth)
{
    Witness witness;

    if (!depth)
        throw std::runtime_error(std::string(100, 'x'));
    try {
        descend(depth - 1);
    } catch (const std::runtime_error &) {
        allocate();
        throw;
    }
}

/* Each round allocates 7 known blocks and catches twice. */
int count_catches()
{
    std::map<std::string, int> catches;

    for (int round = 0; round < 20; round++) {
        try {
            descend(3);
        } catch (const std::exception &error) {
            catches[error.what()]++;
        }
        try {
            USE(::operator new(SIZE_MAX / 4));
        } catch (const std::bad_alloc &) {
            catches[std::string(100, 'x')]++;
        }
    }
    return catches.begin()->second;
}

} // namespace

int main(int argc, char **)
{
    open_shop(argc);
    return argc > 1 && count_catches() != 40;
}
