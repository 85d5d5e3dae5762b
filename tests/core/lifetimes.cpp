// Probes whose meaning depends on how long things live. lifetimes.sh knows what they record.
#include <litl.h>
#include <string>

int main()
try {
    const std::string prefix(40, 'x');
    const litl_field_t twins[] = {{"a", LITL_FIELD_INT}, {"a", LITL_FIELD_INT}};

    {
        LITL_SCOPE("before the start");
        litl_start("run.litl");
    }
    litl_pause();
    {
        LITL_SCOPE("while paused");
        litl_resume();
    }
    LITL_EVENT("temporaries", LITL_STRING("a", (prefix + "a").c_str()),
               LITL_STRING("b", (prefix + "b").c_str()));
    LITL_COUNTER("unsigned", UINT64_MAX);
    LITL_COUNTER("signed", -1);
    return litl_define(LITL_KIND_EVENT, "twins", twins, 2) || litl_stop();
} catch (...) {
    return 1;
}
