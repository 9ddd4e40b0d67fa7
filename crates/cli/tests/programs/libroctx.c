/* Stands in for AMD's library with a profiler attached: it prints each call. */
#include "roctx.h"
#include <stdio.h>

static void print(const char *call, const char *message) {
    dprintf(1, "%s %s\n", call, message ? message : "");
}

void roctxMarkA(const char *message) { print("mark", message); }
int roctxRangePushA(const char *message) { return print("push", message), -1; }
int roctxRangePop(void) { return print("pop", NULL), -1; }
uint64_t roctxRangeStartA(const char *message) { return print("start", message), 777; }
void roctxRangeStop(uint64_t id) { dprintf(1, "stop %d\n", (int)id); }

/* Libraries still make calls while they are unloaded. */
__attribute__((destructor)) static void unload(void) {
    extern char marks_at_unload __attribute__((weak));
    if (&marks_at_unload && marks_at_unload) roctxMarkA("unloading");
}
