// With LIBRARY, a hipSPARSELt whose call throws. Without, a program that catches it.
#include <cstdio>
#include <stdexcept>

extern "C" int hipsparseLtInit(void *handle);

#ifdef LIBRARY
int hipsparseLtInit(void *handle) {
    if (!handle) throw std::invalid_argument("no handle");
    return 0;
}
#else
int main() {
    try {
        hipsparseLtInit(nullptr);
    } catch (const std::invalid_argument &error) {
        std::printf("caught: %s\n", error.what());
    }
    int handle;
    return hipsparseLtInit(&handle);
}
#endif
