// Launches a kernel four times, and never notices that OpenCL refuses the last launch.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL)) return 1;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);

    const char *source = "kernel void fill(global int *x) { x[get_global_id(0)] = 1; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "-cl-std=CL1.2", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "fill", NULL);

    const size_t items = 1024;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, items * sizeof(cl_int), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

    // A group's size must divide the number of items.
    const size_t group_sizes[] = {64, 64, 64, 100};
    for (int launch = 0; launch < 4; launch++)
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group_sizes[launch], 0, NULL, NULL);
    return clFinish(queue);
}
