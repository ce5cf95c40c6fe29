// A CUDA driver that finds a GPU, and is too old for anything else.
extern "C" int cuInit(unsigned /*flags*/) { return 0; }

extern "C" int cuDeviceGetCount(int* count) {
    *count = 1;
    return 0;
}
