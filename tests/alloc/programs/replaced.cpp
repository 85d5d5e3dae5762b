/* Replaces the two basic operators, on which the runtime builds the others. */
#include <new>

#include "say.h"

static const size_t header = 16;
static int news, deletes;

void *operator new(size_t size)
{
    news++;
    return static_cast<char *>(said_alloc(malloc(size + header), size + header)) + header;
}

void operator delete(void *block) noexcept
{
    deletes++;
    free(said_free(static_cast<char *>(block) - header));
}

extern "C" int run(const char *)
{
    mark();
    /* NOLINTBEGIN(clang-analyzer-unix.*) */
    operator delete(operator new(100));
    operator delete(operator new(101, std::nothrow), 101);
    operator delete[](operator new[](102));
    operator delete[](operator new[](103, std::nothrow), 103);
    /* NOLINTEND(clang-analyzer-unix.*) */
    mark();
    REQUIRE(news == 4 && deletes == 4);
    return 0;
}

int main()
{
    return run(nullptr);
}
