/* libcuda.so.1. It insists on the real order of calls: cuInit, a current context, then the rest. */
#include "common.h"

typedef unsigned long long address;

static int initialised, visible[16], count;
static __thread int *current; /* a context is the GPU's entry in `visible` */


/* GPUs are digits separated by commas: "86,61". */
static int sm_of(int index) {
    const char *at = setting("STANDIN_GPUS", GPUS);
    while (at && index--) at = (at = strchr(at, ',')) ? at + 1 : NULL;
    return at ? atoi(at) : 0;
}

/* With `gpu=N` in the fault, only that GPU has it. */
static int is_sound(void) { return fault_at("gpu") && atoi(fault_at("gpu")) != (current ? *current : visible[0]); }

#ifdef STUB
#define NEEDS(condition, status) return 34
#else
#define NEEDS(condition, status) do { if (!(condition)) return status; if (!is_sound()) MAY_FAIL(); } while (0)
#endif
#define NEEDS_INIT() NEEDS(initialised, 3)
#define NEEDS_CONTEXT() NEEDS(current, 201)

int cuInit(unsigned flags) {
    NEEDS(flags == 0, 1);
    if (initialised) return 0;
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    int found = 0;
    if (!list) for (; sm_of(found); found++) visible[found] = found;
    for (const char *at = list; at && *at; at = (at = strchr(at, ',')) ? at + 1 : NULL) {
        int index = strncmp(at, "GPU-", 4) && strncmp(at, "MIG-", 4) ? atoi(at) : at[39] - '0'; /* a UUID ends in the index */
        if (index < 0 || !sm_of(index)) break;
        visible[found++] = index;
    }
    count = found;
    initialised = count > 0;
    return initialised ? 0 : 100;
}

int cuDriverGetVersion(int *version) { NEEDS(1, 0); *version = atoi(setting("STANDIN_CUDA", CUDA)); return 0; }

int cuGetErrorName(int status, const char **name) {
    *name = status == 100 ? "CUDA_ERROR_NO_DEVICE" : status == 209 ? "CUDA_ERROR_NO_BINARY_FOR_GPU" : NULL;
    return !*name;
}

int cuDeviceGetCount(int *answer) { NEEDS_INIT(); *answer = count; return 0; }
int cuDeviceGet(int *device, int ordinal) { NEEDS_INIT(); *device = ordinal; return ordinal < count ? 0 : 101; }

int cuDeviceGetName(char *name, int size, int device) {
    NEEDS_INIT();
    snprintf(name, size, fault_at("mig") ? "Stand-in GPU %d MIG 1g.5gb" : "Stand-in GPU %d", visible[device]);
    return 0;
}

int cuDeviceGetUuid_v2(char *bytes, int device) {
    NEEDS_INIT();
    memset(bytes, 0, 16);
    bytes[15] = visible[device];
    return 0;
}

#ifndef cuDeviceGetUuid /* the headers of CUDA 13 make this a name for the second version */
int cuDeviceGetUuid(char *bytes, int device) {
    int status = cuDeviceGetUuid_v2(bytes, device);
    if (fault_at("mig")) bytes[15] = 0;
    return status;
}
#endif

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    NEEDS_INIT();
    int sm = sm_of(visible[device]), mode = fault_at("mode") ? atoi(fault_at("mode")) : 0;
    *value = attribute == 75 ? sm / 10 : attribute == 76 ? sm % 10 : attribute == 20 ? mode : 0;
    return attribute == 75 || attribute == 76 || attribute == 20 || attribute == 18 ? 0 : 1;
}

int cuDevicePrimaryCtxSetFlags(int device, unsigned flags) { NEEDS_INIT(); return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { NEEDS_INIT(); *context = &visible[device]; return 0; }
int cuCtxSetCurrent(void *context) {
    NEEDS((int *)context >= visible && (int *)context < visible + count, 201);
    current = (int *)context;
    return 0;
}

int cuCtxSynchronize(void) { NEEDS_CONTEXT(); return 0; }

int cuMemGetInfo_v2(size_t *available, size_t *total) {
    NEEDS_CONTEXT();
    *total = 8192ul << 20;
    *available = (fault_at("free") && !is_sound() ? atol(fault_at("free")) : 8000) << 20;
    return 0;
}

int cuMemAlloc_v2(address *to, size_t size) { NEEDS_CONTEXT(); *to = (address)malloc(size); return size ? 0 : 1; }
int cuMemcpyHtoD_v2(address to, void *from, size_t size) { NEEDS_CONTEXT(); memcpy((void *)to, from, size); return 0; }
int cuMemcpyDtoD_v2(address to, address from, size_t size) { NEEDS_CONTEXT(); memcpy((void *)to, (void *)from, size); return 0; }
int cuMemAllocHost_v2(void **to, size_t size) { NEEDS_CONTEXT(); *to = malloc(size); return 0; }
int cuMemFreeHost(void *memory) { NEEDS_CONTEXT(); free(memory); return 0; }
int cuStreamCreate(void **stream, unsigned flags) { NEEDS_CONTEXT(); *stream = current; return 0; }

/* With `stuck=BYTE`, that byte of every large block has a bit that is always set. */
int cuMemcpyDtoH_v2(void *to, address from, size_t size) {
    NEEDS_CONTEXT();
    memcpy(to, (void *)from, size);
    if (fault_at("stuck") && !is_sound() && size >= 1 << 20) ((char *)to)[atoi(fault_at("stuck"))] |= 4;
    return 0;
}

int cuDeviceCanAccessPeer(int *can, int device, int peer) { NEEDS_INIT(); *can = !fault_is("peers", "none"); return 0; }
int cuCtxEnablePeerAccess(void *peer, unsigned flags) { NEEDS_CONTEXT(); return peer == current ? 101 : 0; }

int cuMemcpyPeer(address to, void *target, address from, void *source, size_t size) {
    NEEDS_CONTEXT();
    if (!fault_is(__func__, "nothing")) memcpy((void *)to, (void *)from, size);
    return target == source;
}

int cuModuleLoadData(void **module, const char *image) {
    NEEDS_CONTEXT();
    int is_fatbin = !memcmp(image, "\x50\xed\x55\xba", 4);
    *module = visible;
    return is_fatbin ? misbehave("fatbin") : strstr(image, ".entry") ? 0 : 200;
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    NEEDS_CONTEXT();
    *function = module;
    return strcmp(name, "scale_and_shift") ? 500 : 0;
}

int cuLaunchKernel(void *function, unsigned blocks, unsigned by, unsigned bz, unsigned threads, unsigned ty,
                   unsigned tz, unsigned shared, void *stream, void **arguments, void **extra) {
    NEEDS_CONTEXT();
    if (function != visible || by * bz * ty * tz != 1 || extra) return 1;
    if (fault_is(__func__, "nothing")) return 0;
    float *source = *(float **)arguments[0], *result = *(float **)arguments[1], scale = *(float *)arguments[2];
    for (unsigned i = 0; i < blocks * threads && i < *(unsigned *)arguments[3]; i++) result[i] = source[i] * scale + i;
    if (fault_is(__func__, "wrong") && !is_sound()) result[7] += 1;
    return 0;
}
