/* Calls the real cuSPARSELt in ways that need no GPU, and prints what it says. */
#include <stdint.h>
#include <stdio.h>

int cusparseLtGetProperty(int property, int *value);
const char *cusparseLtGetErrorName(int status);
int cusparseLtInit(void *handle);
int cusparseLtDenseDescriptorInit(void *, void *, int64_t, int64_t, int64_t, uint32_t, int, int);
int cusparseLtMatmul(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, int);

int main(void) {
    static _Alignas(16) char handle[512], matrix[512];
    int minor = -1;
    printf("cusparseLtGetProperty %d\n", cusparseLtGetProperty(1, &minor));
    printf("cusparseLtInit %d\n", cusparseLtInit(handle));
    printf("cusparseLtDenseDescriptorInit %d\n", cusparseLtDenseDescriptorInit(NULL, matrix, 32, 64, 64, 16, 2, 2));
    printf("cusparseLtMatmul %d\n", cusparseLtMatmul(NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
    printf("%s in version 0.%d\n", cusparseLtGetErrorName(3), minor);
    return fflush(stdout);
}
