/* Plays both a program and CUDA's driver, over the stand-in for CUPTI. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

uint64_t fake_time(void);
void fake_drop(size_t), fake_record(const void *, size_t), fake_call(CUpti_CallbackDomain, CUpti_CallbackId, CUpti_CallbackData *);

#define GEMM "_Z4gemmIfLi64EEvPT_i"
#define RUNTIME(name, version) CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name
static uint32_t last_id;

/* A call of the runtime, around the driver's launch if that has an id of its own. */
static uint32_t call(CUpti_CallbackId id, const char *name, const char *kernel, uint32_t result, int is_wrapper) {
    CUpti_CallbackData outer = {CUPTI_API_ENTER, name, .functionReturnValue = &result, .symbolName = kernel, .correlationId = ++last_id};
    CUpti_CallbackData inner = {CUPTI_API_ENTER, "cuLaunchKernel", .symbolName = kernel, .correlationId = last_id += is_wrapper};
    fake_call(CUPTI_CB_DOMAIN_RUNTIME_API, id, &outer);
    for (; inner.callbackSite <= CUPTI_API_EXIT; inner.callbackSite++)
        fake_call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner);
    outer.callbackSite = CUPTI_API_EXIT;
    fake_call(CUPTI_CB_DOMAIN_RUNTIME_API, id, &outer);
    return last_id;
}

#define RAN(record, stream, id) \
    record.start = fake_time(), record.end = record.start + 50000, record.deviceId = 1; \
    record.streamId = stream, record.correlationId = id, usleep(100), fake_record(&record, sizeof record)

static void kernel(const char *name, uint32_t stream, uint32_t id, uint32_t graph) {
    CUpti_ActivityKernel9 it = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .registersPerThread = 40, .name = name, .graphId = graph,
        .gridX = 8, .gridY = 4, .gridZ = 2, .blockX = 128, .blockY = 1, .blockZ = 3, .staticSharedMemory = 1000, .dynamicSharedMemory = 24};
    RAN(it, stream, id);
}

int main(int count, char **words) {
    const char *injection = getenv("CUDA_INJECTION64_PATH"), *mode = count > 1 ? words[1] : "";
    if (injection && ((int (*)(void))dlsym(dlopen(injection, RTLD_LAZY), "InitializeInjection"))() != 1) return 3;
    CUpti_ActivityMemcpy6 copy = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, .bytes = 1ull << 33};
    CUpti_ActivityMemset4 fill = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 64};
    CUpti_ActivityMemcpyPtoP4 peer = {CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, .bytes = 32};
    uint32_t id = call(RUNTIME(cudaMemcpyAsync, v3020), NULL, 0, 0);
    RAN(copy, 7, id);
    id = call(RUNTIME(cudaMemsetAsync, v3020), NULL, 0, 0);
    RAN(fill, 7, id);
    id = call(RUNTIME(cudaMemcpyPeerAsync, v4000), NULL, 0, 0);
    RAN(peer, 7, id);
    for (int is_wrapper = 0; is_wrapper < 2; is_wrapper++)
        kernel(GEMM, 7 + is_wrapper, call(RUNTIME(cudaLaunchKernel, v7000), GEMM, 0, is_wrapper), 0);

    call(RUNTIME(cudaStreamBeginCapture, v10000), NULL, 0, 0);
    call(RUNTIME(cudaLaunchKernel, v7000), "node", 0, 0);
    call(RUNTIME(cudaStreamEndCapture, v10000), NULL, 0, 0);
    id = call(RUNTIME(cudaGraphLaunch, v10000), NULL, 0, 0);
    for (int node = 0; node < 2; node++) kernel("node", 7, id, 5);
    if (fork() == 0) exit(0);
    wait(NULL);

    if (*mode) call(RUNTIME(cudaLaunchKernel, v7000), "_Z4spinv", 0, 0);
    if (!strcmp(mode, "loses")) {
        call(RUNTIME(cudaLaunchKernel, v7000), "refused", 9, 0);
        fake_drop(3), kernel("last", 7, 999, 0);
    }
    if (!strcmp(mode, "hangs")) puts("hanging"), fflush(stdout), pause();
}
