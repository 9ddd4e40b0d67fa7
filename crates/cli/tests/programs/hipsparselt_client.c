/* Built both as a program and as a plug-in, like a Python extension. */
#define _GNU_SOURCE
#include "hipsparselt.h"
#include <assert.h>
#include <dlfcn.h>
#include <stddef.h>

int main(void) {
    static handle_t handle;
    char revision;
    handle.data[sizeof handle.data - 1] = 'r';
    assert(dlsym(RTLD_DEFAULT, "hipsparseLtInit") && dlsym(RTLD_DEFAULT, "hipsparseLtGetGitRevision"));
    assert(hipsparseLtInit(&handle) == 0);
    assert(hipsparseLtGetGitRevision(handle, &revision) == 0 && revision == 'r');
    assert(hipsparseLtStructuredDescriptorInit(&handle, NULL, 1L << 40, 64, 65, 16, -2, 1, 5) == 10);
    return hipsparseLtMatmul(&handle, NULL, 3, 4, 5, 6, 7, 8, 9, 10, 11);
}
