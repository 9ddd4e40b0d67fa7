/* Asks in every way whether the vendors' libraries are there. It is built as a plug-in too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define WEAK(name) extern int name() __attribute__((weak));
#define ASK(name) dprintf(1, #name " %d %d %d\n", !!name, !!dlsym(RTLD_DEFAULT, #name), !!dlsym(RTLD_NEXT, #name));
#define EACH(DO) DO(roctxRangePushA) DO(hipsparseLtInit) DO(cusparseLtMatmul) DO(zeInit) DO(cuptiSubscribe)

EACH(WEAK)

int main(void) {
    EACH(ASK)
    dprintf(1, "libroctx64.so %d\n", !!dlopen("libroctx64.so", RTLD_LAZY));
    if (roctxRangePushA) roctxRangePushA("weakly");
    return 0;
}
