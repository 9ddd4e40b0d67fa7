/* The calling thread's CPU time for an enqueue. With an argument, it profiles each command itself, as any
   tool must: a profiling queue, an event, and a callback that reads the times. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <time.h>

enum { BATCHES = 100, BATCH = 200 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void completed(cl_event event, cl_int status, void *data) {
    cl_ulong time;
    for (int name = CL_PROFILING_COMMAND_SUBMIT; name <= CL_PROFILING_COMMAND_END; name++)
        clGetEventProfilingInfo(event, name, sizeof time, &time, NULL);
    clReleaseEvent(event);
}

int main(int count, char **words) {
    const char *source = "kernel void nothing() {}";
    cl_platform_id platform;
    cl_device_id device;
    size_t one = 1;
    double spent = 0;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, count > 1 ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "nothing", NULL);
    for (int batch = 0; batch < BATCHES; batch++) {
        /* The queue is held, so that the driver's threads do not compete for its locks. */
        cl_event gate = clCreateUserEvent(context, NULL), event;
        clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL);
        double start = now();
        for (int at = 0; at < BATCH; at++) {
            if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, count > 1 ? &event : NULL)) return 1;
            if (count > 1) clSetEventCallback(event, CL_COMPLETE, completed, NULL);
        }
        spent += now() - start;
        clSetUserEventStatus(gate, CL_COMPLETE), clReleaseEvent(gate), clFinish(queue);
    }
    printf("ns %f\n", spent / BATCHES / BATCH);
}
