/* Times a million empty ranges of the kind that the argument names, and prints `ns EACH`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { COUNT = 1000000 };

static inline void read_counter(void) {
#ifdef __x86_64__
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
    __asm__ volatile("mrs x9, cntvct_el0" ::: "x9");
#endif
}

static double cpu_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

#define SUBJECT(name, ...)                                      \
    if (strcmp(argv[1], name) == 0) {                           \
        double start = cpu_nanos();                             \
        for (int i = 0; i < COUNT; i++) { __VA_ARGS__; }        \
        printf("ns %f\n", (cpu_nanos() - start) / COUNT);       \
        return 0;                                               \
    }

int main(int argc, char **argv) {
    /* Without a collector, push gives a negative level and there would be nothing to time. */
    if (argc != 2 || nvtxRangePushA("first") != 0 || nvtxRangePop() != 0) return 1;
    if (strcmp(argv[1], "once") == 0) return 0;

    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxDomainNameCategoryA(domain, 1, "compute");
    nvtxEventAttributes_t plain = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    plain.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    plain.message.registered = nvtxDomainRegisterStringA(domain, "matmul_kernel");
    nvtxEventAttributes_t rich = plain, sorted = plain;
    rich.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    rich.colorType = NVTX_COLOR_ARGB;
    rich.color = 0xff00ff00;
    sorted.category = 1;
    int (*roctx_push)(const char *) = dlsym(RTLD_DEFAULT, "roctxRangePushA");
    int (*roctx_pop)(void) = dlsym(RTLD_DEFAULT, "roctxRangePop");

    SUBJECT("two counter reads", read_counter(); read_counter())
    SUBJECT("nvtx, C string", nvtxRangePushA("matmul_kernel"); nvtxRangePop())
    SUBJECT("nvtx, registered string", nvtxDomainRangePushEx(domain, &plain); nvtxDomainRangePop(domain))
    SUBJECT("nvtx, payload and color",
            rich.payload.llValue = i; nvtxDomainRangePushEx(domain, &rich); nvtxDomainRangePop(domain))
    SUBJECT("nvtx, named category", nvtxDomainRangePushEx(domain, &sorted); nvtxDomainRangePop(domain))
    SUBJECT("nvtx, start and end", nvtxRangeEnd(nvtxRangeStartA("matmul_kernel")))
    SUBJECT("roctx", roctx_push("matmul_kernel"); roctx_pop())
    return 1;
}
