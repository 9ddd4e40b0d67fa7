/* Preloaded, it makes the file system behave as FAULT says: "full" or "unmappable". */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int fault_is(const char *name) { return strcmp(getenv("FAULT"), name) == 0; }

int posix_fallocate(int file, off_t offset, off_t length) {
    int (*real)(int, off_t, off_t) = dlsym(RTLD_NEXT, "posix_fallocate");
    return fault_is("full") && offset + length > 200000 ? ENOSPC : real(file, offset, length);
}

void *mmap64(void *address, size_t length, int protection, int flags, int file, off64_t offset) {
    if (fault_is("unmappable") && (flags & MAP_SHARED) && file >= 0) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    return mmap(address, length, protection, flags, file, offset);
}
