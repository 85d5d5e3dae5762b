/* Uses every operator new and delete, as a program or as a plugin. */
#include <new>
#include <sys/resource.h>

#include "say.h"

using std::nothrow;
static const auto wide = std::align_val_t(256);
static volatile size_t too_much = SIZE_MAX / 4 + 1;

#define NEW(form, size, ...) said_free(said_alloc(operator form(size, ##__VA_ARGS__), size))

static void every_form()
{
    mark();
    operator delete(NEW(new, 0));
    operator delete(NEW(new, 101), 101);
    operator delete(NEW(new, 102, nothrow), nothrow);
    operator delete(NEW(new, 103, wide), wide);
    operator delete(NEW(new, 104, wide), 104, wide);
    operator delete(NEW(new, 105, wide, nothrow), wide, nothrow);
    operator delete[](NEW(new[], 106));
    operator delete[](NEW(new[], 107), 107);
    operator delete[](NEW(new[], 108, nothrow), nothrow);
    operator delete[](NEW(new[], 109, wide), wide);
    operator delete[](NEW(new[], 110, wide), 110, wide);
    operator delete[](NEW(new[], 111, wide, nothrow), wide, nothrow);
    operator delete(nullptr);
    operator delete[](nullptr);
    mark();
}

static void nothrow_failures()
{
    REQUIRE(!operator new(too_much, nothrow));
    REQUIRE(!operator new[](too_much, nothrow));
    REQUIRE(!operator new(too_much, wide, nothrow));
    REQUIRE(!operator new[](too_much, wide, nothrow));
    leak(4321);
}

template <typename Call> static bool throws(Call call)
{
    try {
        call();
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false; /* NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks) */
}

static void throwing_failures()
{
    REQUIRE(throws([] { return operator new(too_much); }));
    REQUIRE(throws([] { return operator new[](too_much); }));
    REQUIRE(throws([] { return operator new(too_much, wide); }));
    REQUIRE(throws([] { return operator new[](too_much, wide); }));
    leak(4321);
}

static struct rlimit usual_limit;
static int handler_calls;

static void lift_limit()
{
    leak(4321);
    if (++handler_calls == 2)
        setrlimit(RLIMIT_AS, &usual_limit);
}

static void handler_makes_room()
{
    getrlimit(RLIMIT_AS, &usual_limit);
    const struct rlimit low = {1 << 29, usual_limit.rlim_max};

    leak(4320);
    std::set_new_handler(lift_limit);
    REQUIRE(!setrlimit(RLIMIT_AS, &low));
    operator delete(operator new(1 << 29));
    REQUIRE(handler_calls == 2);
}

extern "C" int run(const char *name)
{
    static const test_case cases[] = {{"forms", every_form},
                                      {"nothrow", nothrow_failures},
                                      {"throwing", throwing_failures},
                                      {"handler", handler_makes_room}};

    return run_case(cases, COUNT(cases), name);
}

int main(int, char **argv)
{
    return run(argv[1]);
}
