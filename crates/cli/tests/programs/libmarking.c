/* A plug-in that is linked to some roctx, and reaches it in each way that C has. */
#define _GNU_SOURCE
#include "roctx.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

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

/* As a library does that looks for its kernels beside itself. */
int locate(const char *name) {
    Dl_info plain, extended;
    void *extra;
    if (!dladdr(table[0], &plain) || !dladdr1(table[0], &extended, &extra, RTLD_DL_LINKMAP)) return 1;
    dprintf(1, "%s is in %s\n", plain.dli_sname, basename(plain.dli_fname));
    return plain.dli_saddr != extended.dli_saddr;
}

int begin(const char *name) { return roctxRangeStartA(name); }
int end(const char *name) { return roctxRangeStop(777), 0; }
