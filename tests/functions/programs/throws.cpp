// Throws through functions that are apart, inlined and recursive. The argument names the case.
#include <cstdlib>
#include <cstring>
#include <ostream>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

static void *volatile block;
static volatile int count;

__attribute__((no_instrument_function)) static void mark()
{
    block = malloc(12345);
}

namespace mesh
{
template <typename T> APART T scale(T value, int factor)
{
    return value * factor + count;
}

struct guard {
    APART ~guard()
    {
        mark();
    }
};
} // namespace mesh

APART static void thrower()
{
    if (!count)
        throw 1;
}

APART static void middle()
{
    thrower();
}

APART static void guarded()
{
    mesh::guard guard;
    middle();
}

APART static void apart()
{
    try {
        guarded();
    } catch (int) {
        mark();
    }
}

static INLINED void inner()
{
    thrower();
}

static INLINED void outer()
{
    inner();
}

template <typename T> static INLINED void catcher()
{
    try {
        outer();
    } catch (const T &) {
        mark();
    }
}

APART static void inlined()
{
    try {
        catcher<int>();
        catcher<char>();
    } catch (int) {
        mark();
    }
}

APART static void recursive(int depth)
{
    try {
        if (depth)
            recursive(depth - 1);
        thrower();
    } catch (...) {
        if (depth < 2)
            throw;
        mark();
    }
}

// The C++ library catches what this throws.
struct failing : std::streambuf {
    int overflow(int) override
    {
        thrower();
        return 0;
    }
};

static void stream()
{
    failing buffer;

    std::ostream(&buffer).put('x');
    mark();
}

int main(int, char **argv) // NOLINT(bugprone-exception-escape)
{
    if (!strcmp(argv[1], "apart"))
        apart();
    else if (!strcmp(argv[1], "inlined"))
        inlined();
    else if (!strcmp(argv[1], "recursive"))
        recursive(2);
    else if (!strcmp(argv[1], "stream"))
        stream();
    else
        return mesh::scale(0, 2) + (int)mesh::scale(0.0, 2);
}
