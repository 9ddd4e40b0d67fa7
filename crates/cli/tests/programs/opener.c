/* Opens libraries by name, as Python does. Each argument is a step. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = RTLD_DEFAULT;
    int binding = RTLD_NOW, scope = RTLD_LOCAL;
    for (int at = 1; at < argc; at++) {
        if (strstr(argv[at], ".so")) {
            library = dlopen(argv[at], binding | scope);
            assert(!library == !!dlerror());
            if (!library) return printf("cannot open %s\n", argv[at]), 0;
        } else if (!strcmp(argv[at], "close")) {
            dlclose(library);
        } else if (!strcmp(argv[at], "lazy")) {
            binding = RTLD_LAZY;
        } else if (!strcmp(argv[at], "global")) {
            scope |= RTLD_GLOBAL;
        } else if (!strcmp(argv[at], "deep")) {
            scope |= RTLD_DEEPBIND;
        } else if (!strcmp(argv[at], "next")) {
            library = RTLD_NEXT;
        } else {
            int (*function)(const char *) = dlsym(library, argv[at]);
            assert(!function == !!dlerror());
            if (function) dprintf(1, "%s = %d\n", argv[at], function("by name"));
            else dprintf(1, "no %s\n", argv[at]);
        }
    }
    return 0;
}
