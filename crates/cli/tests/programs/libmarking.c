/* A plug-in that is linked to some roctx, and reaches it in each way that C has. */
#define _GNU_SOURCE
#include "roctx.h"
#include <dlfcn.h>

static void (*volatile const table[])(const char *) = {roctxMarkA};

__attribute__((constructor)) static void load(void) { roctxRangePushA("loading"), roctxRangePop(); }

int work(const char *name) {
    int depth = roctxRangePushA(name);
    table[0]("by a table");
    roctxRangePop();
    return depth;
}

int look_up(const char *name) {
    void (*found)(const char *) = dlsym(RTLD_DEFAULT, "roctxMarkA");
    found(name);
    return found == table[0];
}

int begin(const char *name) { return roctxRangeStartA(name); }
int end(const char *name) { return roctxRangeStop(777), 0; }
