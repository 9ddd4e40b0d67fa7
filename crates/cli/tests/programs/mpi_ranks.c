/* Rank 0 works, and only then lets rank 1 work. */
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

/* Open MPI's, so that its development package is not needed. */
extern char ompi_mpi_comm_world[];
#define MPI_COMM_WORLD ompi_mpi_comm_world
int MPI_Init(int *, char ***), MPI_Comm_rank(void *, int *), MPI_Barrier(void *), MPI_Finalize(void);

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            nvtxRangePushA(rank ? "second" : "first");
            usleep(20000);
            nvtxRangePop();
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
