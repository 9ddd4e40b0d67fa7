/* A profiler of AMD's real libroctx64, which it joins as roctracer does. It prints each call. */
#include <stdint.h>
#include <stdio.h>

void roctxRegisterTracerCallback(int (*)(int domain, uint32_t operation, void *data));

/* The data of a call that has a message begins with it. */
static int print(int domain, uint32_t operation, void *data) {
    static const char *const names[] = {"mark", "push", "pop", "start", "stop"};
    const char *message = operation == 2 || operation == 4 ? "" : *(const char **)data;
    dprintf(1, "roctx %s %s\n", names[operation], message);
    return 0;
}

__attribute__((constructor)) static void join(void) { roctxRegisterTracerCallback(print); }
