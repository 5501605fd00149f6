/* libnccl.so.2. Each rank leaves its numbers in a folder that the unique id names, so ranks may be processes.
 *
 * The fault `p2p=WHAT` applies only while NCCL_P2P_DISABLE is unset, and `numa=WHAT` unless
 * NCCL_CUMEM_HOST_ENABLE is 0.
 */
#include "common.h"

typedef struct { char folder[128]; } UniqueId;
typedef struct { UniqueId id; int ranks, rank, round; float *to; size_t count; } Comm;

static Comm comms[16];
static int comm_count, grouped;

static FILE *share(Comm *comm, int rank, const char *suffix, const char *mode, char *path) {
    sprintf(path, "%s/%d-%d%s", comm->id.folder, comm->round, rank, suffix);
    return fopen(path, mode);
}

/* The folder is in the probe's own scratch folder, and goes with it. */
int ncclGetUniqueId(UniqueId *id) {
    MAY_FAIL();
    return getcwd(id->folder, 110) && mkdtemp(strcat(id->folder, "/XXXXXX")) ? 0 : 2;
}

int ncclCommInitRank(Comm **made, int ranks, UniqueId id, int rank) {
    MAY_FAIL();
    if (rank >= ranks || !grouped || fault_at("mig")) return 5;
    if (strcmp(setting("NCCL_CUMEM_HOST_ENABLE", "1"), "0") && misbehave("numa")) return 1;
    Comm *comm = *made = &comms[comm_count++];
    comm->id = id, comm->ranks = ranks, comm->rank = rank;
    return 0;
}

int ncclAllReduce(float *from, float *to, size_t count, int type, int operation, Comm *comm, void *stream) {
    MAY_FAIL();
    if (type != 7 || operation || !grouped || !stream) return 4;
    if (!getenv("NCCL_P2P_DISABLE")) misbehave("p2p");
    char partial[200], whole[200];
    FILE *file = share(comm, comm->rank, ".part", "w", partial);
    fwrite(from, sizeof *from, count, file);
    fclose(file);
    share(comm, comm->rank, "", "r", whole);
    comm->to = to, comm->count = count;
    return rename(partial, whole) ? 2 : 0;
}

int ncclGroupStart(void) { grouped = 1; return 0; }

int ncclGroupEnd(void) {
    char path[200];
    for (Comm *comm = comms; comm < comms + comm_count && comm->to; comm++) {
        float *part = (float *)malloc(comm->count * sizeof *part);
        memset(comm->to, 0, comm->count * sizeof *part);
        for (int rank = 0; rank < comm->ranks; rank++) {
            FILE *file;
            while (!(file = share(comm, rank, "", "r", path))) usleep(10000);
            if (fread(part, sizeof *part, comm->count, file) != comm->count) return 3;
            fclose(file);
            for (size_t i = 0; i < comm->count; i++) comm->to[i] += part[i];
        }
        if (fault_is("ncclAllReduce", "wrong")) comm->to[5] += 1;
        free(part);
        fclose(share(comm, comm->rank, ".read", "w", path));
    }
    /* The first rank keeps the folder until every rank has read from it. */
    for (int rank = 0; comms->to && !comms->rank && rank < comms->ranks; rank++)
        while (!share(comms, rank, ".read", "r", path)) usleep(10000);
    for (Comm *comm = comms; comm < comms + comm_count && comm->to; comm++) comm->to = NULL, comm->round++;
    return grouped = 0;
}
