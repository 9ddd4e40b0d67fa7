/* A stand-in profiler that attaches by NVTX injection, and prints the calls that it gets. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef void (*Function)(void);
struct Callbacks {
    size_t size;
    int (*module_table)(int module, Function ***table, unsigned *size);
};

static void mark(const char *message) { printf("nvtx mark %s\n", message); }
static int push(const char *message) { printf("nvtx push %s\n", message); return -1; }
static int pop(void) { printf("nvtx pop\n"); return -1; }
static uint64_t start(const char *message) { printf("nvtx start %s\n", message); return 41; }
static void end(uint64_t id) { printf("nvtx stop %d\n", (int)id); }

int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t)) {
    const struct Callbacks *callbacks = export_table(1);
    Function **core, **domains;
    unsigned size;
    if (!callbacks->module_table(5, &domains, &size) || !callbacks->module_table(1, &core, &size) || size < 12)
        return 0;
    *core[2] = (Function)mark;
    *core[5] = (Function)start;
    *core[7] = (Function)end;
    *core[9] = (Function)push;
    *core[11] = (Function)pop;
    return 1;
}
