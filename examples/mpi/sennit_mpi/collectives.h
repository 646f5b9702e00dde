/* Collective communication. Include <mpi.h>, not this. */

SENNIT_MPI_DECLARE(int, MPI_Barrier, (MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ibarrier, (MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Barrier_init, (MPI_Comm comm, MPI_Info info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Bcast, (void* data, int count, MPI_Datatype type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Bcast_c, (void* data, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ibcast,
                   (void* data, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ibcast_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Bcast_init,
                   (void* data, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Bcast_init_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Gather,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Gather_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Igather,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Igather_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Gather_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    int root, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Gather_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Gatherv,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Gatherv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Igatherv,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Igatherv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Gatherv_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Gatherv_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scatter,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Scatter_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Iscatter,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Iscatter_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scatter_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    int root, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scatter_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scatterv,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    int in_count, MPI_Datatype in_type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Scatterv_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, MPI_Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Iscatterv,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    int in_count, MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Iscatterv_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, MPI_Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scatterv_init,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    int in_count, MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scatterv_init_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, MPI_Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allgather,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Allgather_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Iallgather,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Iallgather_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allgather_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allgather_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allgatherv,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Allgatherv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Iallgatherv,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Iallgatherv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allgatherv_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allgatherv_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoall,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Alltoall_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ialltoall,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ialltoall_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoall_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoall_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoallv,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Alltoallv_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[], MPI_Datatype in_type,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ialltoallv,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ialltoallv_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[], MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoallv_init,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoallv_init_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[], MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoallw,
                   (const void* out, const int out_counts[], const int out_offsets[], const MPI_Datatype out_types[],
                    void* in, const int in_counts[], const int in_offsets[], const MPI_Datatype in_types[],
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Alltoallw_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ialltoallw,
                   (const void* out, const int out_counts[], const int out_offsets[], const MPI_Datatype out_types[],
                    void* in, const int in_counts[], const int in_offsets[], const MPI_Datatype in_types[],
                    MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ialltoallw_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoallw_init,
                   (const void* out, const int out_counts[], const int out_offsets[], const MPI_Datatype out_types[],
                    void* in, const int in_counts[], const int in_offsets[], const MPI_Datatype in_types[],
                    MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Alltoallw_init_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm, MPI_Info, MPI_Request* request));

SENNIT_MPI_DECLARE(int, MPI_Reduce,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Reduce_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ireduce,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ireduce_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_init,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
                    MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_init_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
                    MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allreduce,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Allreduce_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Iallreduce,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Iallreduce_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allreduce_init,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Allreduce_init_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scan, (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Scan_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Iscan,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Iscan_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scan_init,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Scan_init_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Exscan,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Exscan_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Iexscan,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Iexscan_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Exscan_init,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Exscan_init_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter,
                   (const void* out, void* in, const int counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter_c,
                   (const void* out, void* in, const MPI_Count counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ireduce_scatter,
                   (const void* out, void* in, const int counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ireduce_scatter_c,
                   (const void* out, void* in, const MPI_Count counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter_init,
                   (const void* out, void* in, const int counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter_init_c,
                   (const void* out, void* in, const MPI_Count counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter_block,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter_block_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ireduce_scatter_block,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ireduce_scatter_block_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter_block_init,
                   (const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Reduce_scatter_block_init_c,
                   (const void* out, void* in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));

SENNIT_MPI_DECLARE(int, MPI_Op_create, (MPI_User_function* function, int commutes, MPI_Op* made));
SENNIT_MPI_DECLARE(int, MPI_Op_create_c, (MPI_User_function_c* function, int commutes, MPI_Op* made));
SENNIT_MPI_DECLARE(int, MPI_Op_commutative, (MPI_Op op, int* commutes));
SENNIT_MPI_DECLARE(int, MPI_Op_free, (MPI_Op* op));
SENNIT_MPI_DECLARE(int, MPI_Reduce_local, (const void* in, void* in_and_out, int count, MPI_Datatype type, MPI_Op op));
SENNIT_MPI_DECLARE(int, MPI_Reduce_local_c,
                   (const void* in, void* in_and_out, MPI_Count count, MPI_Datatype type, MPI_Op op));

SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgather,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgather_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_allgather,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_allgather_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgather_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgather_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgatherv,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgatherv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_allgatherv,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_allgatherv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgatherv_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                    const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_allgatherv_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, const MPI_Count in_counts[],
                    const MPI_Aint in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoall,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoall_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_alltoall,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_alltoall_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoall_init,
                   (const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoall_init_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, void* in, MPI_Count in_count,
                    MPI_Datatype in_type, MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallv,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallv_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[], MPI_Datatype in_type,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_alltoallv,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_alltoallv_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[], MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallv_init,
                   (const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                    const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm, MPI_Info,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallv_init_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[], MPI_Datatype out_type,
                    void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[], MPI_Datatype in_type,
                    MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallw,
                   (const void* out, const int out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const int in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallw_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_alltoallw,
                   (const void* out, const int out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const int in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ineighbor_alltoallw_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallw_init,
                   (const void* out, const int out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const int in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm, MPI_Info, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Neighbor_alltoallw_init_c,
                   (const void* out, const MPI_Count out_counts[], const MPI_Aint out_offsets[],
                    const MPI_Datatype out_types[], void* in, const MPI_Count in_counts[], const MPI_Aint in_offsets[],
                    const MPI_Datatype in_types[], MPI_Comm comm, MPI_Info, MPI_Request* request));
