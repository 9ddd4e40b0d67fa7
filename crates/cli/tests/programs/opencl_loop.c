/* A training loop on OpenCL, which prints the seconds that its steps took.

   usage: opencl_loop LOADER_MS WAITS KERNEL_MS...

   There is a KERNEL_MS for each rank of MPI. If WAITS is 1, each step waits for its own kernel, and
   otherwise for the one before. The loader and the kernel sleep, so a busy machine changes little. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Open MPI's, so that its development package is not needed. */
extern char ompi_mpi_comm_world[];
#define MPI_COMM_WORLD ompi_mpi_comm_world
int MPI_Init(int *, char ***), MPI_Comm_rank(void *, int *), MPI_Barrier(void *), MPI_Finalize(void);

enum { STEPS = 10 };

static void sleep_ms(void *ms) { usleep(1000 * *(int *)ms); }

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static cl_command_queue open_queue(void) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    return clCreateCommandQueueWithProperties(context, device, NULL, NULL);
}

int main(int count, char **words) {
    int has_peers = count > 4;
    int rank = 0;
    if (has_peers) {
        MPI_Init(&count, &words);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    int loader_ms = atoi(words[1]);
    int waits = atoi(words[2]);
    int kernel_ms = atoi(words[3 + rank]);
    cl_command_queue queue = open_queue();
    cl_event kernels[STEPS];
    if (has_peers) MPI_Barrier(MPI_COMM_WORLD);

    double start = seconds();
    for (int step = 0; step < STEPS; step++) {
        char name[16];
        snprintf(name, sizeof name, "step %d", step);
        nvtxRangePushA(name);

        nvtxRangePushA("load_batch");
        sleep_ms(&loader_ms);
        nvtxRangePop();

        nvtxRangePushA("forward");
        cl_int status = clEnqueueNativeKernel(queue, sleep_ms, &kernel_ms, sizeof kernel_ms, 0, NULL, NULL, 0, NULL, &kernels[step]);
        assert(status == CL_SUCCESS);
        clFlush(queue);
        nvtxRangePop();

        if (waits) {
            nvtxRangePushA("read_loss");
            clFinish(queue);
            nvtxRangePop();
        } else if (step > 0) {
            clWaitForEvents(1, &kernels[step - 1]);
        }
        if (has_peers) {
            nvtxRangePushA("all_reduce");
            MPI_Barrier(MPI_COMM_WORLD);
            nvtxRangePop();
        }
        nvtxRangePop();
    }
    clFinish(queue);
    if (rank == 0) printf("%f\n", seconds() - start);
    return has_peers ? MPI_Finalize() : 0;
}
