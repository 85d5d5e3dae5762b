/* Allocates 6001 bytes with new in a scope that an exception leaves. */
#include <litl.h>

#include "stacks/programs/frame.h"

extern "C" FRAME void make()
{
    LITL_SCOPE("making");
    char *block = new char[6001];

    USE(block);
    delete[] block;
    throw 1;
}

int main()
{
    try {
        make();
    } catch (int) {
        return 0;
    }
    return 1;
}
