/* Opens each library as Python opens an extension, calls it, and closes it. An exit handler that
   was registered before any of that calls the first one again. */
#include <dlfcn.h>
#include <stdlib.h>

static void (*first)(const char *);
static void at_exit(void) { first("exit handler"); }

int main(int count, char **paths) {
    atexit(at_exit);
    for (int index = 1; index < count; index++) {
        void *library = dlopen(paths[index], RTLD_NOW | RTLD_LOCAL);
        void (*work)(const char *) = library ? dlsym(library, "plugin_work") : NULL;
        if (!work) return 1;
        /* An error that the host has yet to read must outlast the first marker. */
        dlopen("libabsent.so", RTLD_NOW);
        work(paths[index]);
        if (!dlerror()) return 2;
        if (!first) first = work;
        dlclose(library);
    }
    return 0;
}
