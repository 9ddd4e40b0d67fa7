/* Prints all that a program could notice of its queues, events and errors. An argument makes it hang or
   start a child. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_device_id device;
static cl_context context;
static cl_kernel kernel;
static cl_mem buffer;
static const size_t global[] = {64, 2}, local[] = {8, 1};

static void use(cl_command_queue queue) {
    cl_queue_properties bits = 0, list[8] = {0};
    size_t size = 0;
    cl_ulong time;
    cl_event events[2];
    int values[128], seven = 7;
    clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL);
    cl_int status = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("properties %lu, list %d %zu %lu %lu", bits, status, size, list[0], list[1]);
    clEnqueueFillBuffer(queue, buffer, &seven, sizeof seven, 0, sizeof values, 0, NULL, &events[0]);
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 1, &events[0], &events[1]);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 1, &events[1], NULL);
    clFinish(queue);
    printf(", result %d, profiling %d", values[5], clGetEventProfilingInfo(events[1], CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    printf(", error %d\n", clEnqueueNDRangeKernel(queue, kernel, 9, NULL, global, NULL, 0, NULL, NULL));
    clReleaseEvent(events[0]), clReleaseEvent(events[1]);
}

int main(int count, char **words) {
    const char *sources[] = {"kernel void add(global int *x) { x[get_global_id(1) * 64 + get_global_id(0)] += get_global_id(0); }", "kernel void bad() { no_such_name; }"};
    cl_platform_id platform;
    cl_program programs[2];
    cl_int error;
    setvbuf(stdout, NULL, _IOLBF, 0);
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    for (int at = 0; at < 2; at++) programs[at] = clCreateProgramWithSource(context, 1, &sources[at], NULL, NULL);
    clBuildProgram(programs[0], 0, NULL, "-DN=1", NULL, NULL);
    kernel = clCreateKernel(programs[0], "add", NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 512, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    cl_command_queue plain = clCreateCommandQueue(context, device, 0, NULL);

    if (count > 1 && !strcmp(words[1], "hangs")) {
        cl_event never = clCreateUserEvent(context, NULL);
        clEnqueueNDRangeKernel(plain, kernel, 2, NULL, global, NULL, 1, &never, NULL);
        puts("hanging");
        clFinish(plain);
    } else if (count > 1) {
        clFinish(plain);
        return system(words[1]) != 0;
    }
    use(plain);
    use(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    for (cl_queue_properties bits = 0; bits < 4; bits++)
        use(clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, bits, 0}, NULL));
    void *none = clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){12345, 1, 0}, &error);
    printf("queue %p %d, build %d\n", none, error, clBuildProgram(programs[1], 0, NULL, NULL, NULL, NULL));
    clCreateKernel(programs[0], "absent", NULL);
}
