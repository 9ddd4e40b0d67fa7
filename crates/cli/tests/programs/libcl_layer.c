/* Another OpenCL layer, which says when it sees a wait. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>

static cl_icd_dispatch ours;
static const cl_icd_dispatch *next;

static cl_int finish(cl_command_queue queue) {
    puts("the other layer saw clFinish"), fflush(stdout);
    return next->clFinish(queue);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *out, size_t *size) {
    if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (out) *(cl_layer_api_version *)out = CL_LAYER_API_VERSION_100;
    if (size) *size = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *our_count, const cl_icd_dispatch **table) {
    next = target, ours.clFinish = finish;
    *our_count = sizeof ours / sizeof ours.clFinish, *table = &ours;
    return CL_SUCCESS;
}
