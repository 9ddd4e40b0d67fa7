/* Obeys lines on its input, and answers each with its pid:
     load PATH   opens a library, finds its plugin_work and closes it again
     work        marks a range by roctx, if the collector is there, and calls each library
     fork        goes on in a child, while the parent waits
     leave       ends its only thread, which must end the process */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    int (*push)(const char *) = dlsym(RTLD_DEFAULT, "roctxRangePushA");
    int (*pop)(void) = dlsym(RTLD_DEFAULT, "roctxRangePop");
    void (*plugins[8])(const char *);
    int loaded = 0;
    char line[4096] = "";
    do {
        line[strcspn(line, "\n")] = 0;
        if (!strncmp(line, "load ", 5)) {
            void *library = dlopen(line + 5, RTLD_NOW | RTLD_LOCAL);
            if (!library) return 1;
            plugins[loaded++] = dlsym(library, "plugin_work");
            dlclose(library);
        } else if (!strcmp(line, "work")) {
            if (push) push("outer");
            for (int index = 0; index < loaded; index++) plugins[index]("plugin");
            if (pop) pop();
        } else if (!strcmp(line, "fork") && fork()) {
            return wait(NULL) < 0;
        } else if (!strcmp(line, "leave")) {
            pthread_exit(NULL);
        }
        printf("%d\n", getpid());
        fflush(stdout);
    } while (fgets(line, sizeof line, stdin));
    return 0;
}
