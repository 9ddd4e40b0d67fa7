/* Stands in for AMD's library with a profiler attached: it prints each call, after COPY. */
#include "roctx.h"
#include <stdio.h>

#ifndef COPY
#define COPY ""
#endif

static __thread int depth;

static void print(const char *call, const char *message) {
    dprintf(1, COPY "%s %s\n", call, message ? message : "");
}

void roctxMarkA(const char *message) { print("mark", message); }
int roctxRangePushA(const char *message) { return print("push", message), depth++; }
int roctxRangePop(void) { return print("pop", NULL), depth ? --depth : -1; }
uint64_t roctxRangeStartA(const char *message) { return print("start", message), 777; }
void roctxRangeStop(uint64_t id) {
    if (id) dprintf(1, COPY "stop %d\n", (int)id);
}

/* Libraries still make calls while they are unloaded. */
__attribute__((destructor)) static void unload(void) {
    extern char marks_at_unload __attribute__((weak));
    if (&marks_at_unload && marks_at_unload) roctxMarkA("unloading");
}
