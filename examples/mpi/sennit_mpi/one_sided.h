/* One-sided communication. Include <mpi.h>, not this. */

SENNIT_MPI_DECLARE(int, MPI_Win_create,
                   (void* base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win* made));
SENNIT_MPI_DECLARE(int, MPI_Win_create_c,
                   (void* base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, MPI_Win* made));
SENNIT_MPI_DECLARE(int, MPI_Win_allocate,
                   (MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* address_of_base, MPI_Win* made));
SENNIT_MPI_DECLARE(int, MPI_Win_allocate_c,
                   (MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void* address_of_base, MPI_Win* made));
SENNIT_MPI_DECLARE(int, MPI_Win_allocate_shared,
                   (MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* address_of_base, MPI_Win* made));
SENNIT_MPI_DECLARE(int, MPI_Win_allocate_shared_c,
                   (MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void* address_of_base, MPI_Win* made));
SENNIT_MPI_DECLARE(int, MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win* made));
SENNIT_MPI_DECLARE(int, MPI_Win_free, (MPI_Win* win));
SENNIT_MPI_DECLARE(int, MPI_Win_attach, (MPI_Win win, void* base, MPI_Aint size));
SENNIT_MPI_DECLARE(int, MPI_Win_detach, (MPI_Win win, const void* base));
SENNIT_MPI_DECLARE(int, MPI_Win_shared_query,
                   (MPI_Win win, int rank, MPI_Aint* size, int* unit, void* address_of_base));
SENNIT_MPI_DECLARE(int, MPI_Win_shared_query_c,
                   (MPI_Win win, int rank, MPI_Aint* size, MPI_Aint* unit, void* address_of_base));
SENNIT_MPI_DECLARE(int, MPI_Win_get_group, (MPI_Win win, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Win_set_info, (MPI_Win win, MPI_Info info));
SENNIT_MPI_DECLARE(int, MPI_Win_get_info, (MPI_Win win, MPI_Info* made));
SENNIT_MPI_DECLARE(int, MPI_Win_set_name, (MPI_Win win, const char* name));
SENNIT_MPI_DECLARE(int, MPI_Win_get_name, (MPI_Win win, char* name, int* length));

SENNIT_MPI_DECLARE(int, MPI_Put,
                   (const void* data, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Put_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                    MPI_Count target_count, MPI_Datatype target_type, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Rput,
                   (const void* data, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Rput_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                    MPI_Count target_count, MPI_Datatype target_type, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Get,
                   (void* data, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Get_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                    MPI_Count target_count, MPI_Datatype target_type, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Rget,
                   (void* data, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Rget_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                    MPI_Count target_count, MPI_Datatype target_type, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Accumulate,
                   (const void* data, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Accumulate_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                    MPI_Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Raccumulate,
                   (const void* data, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Raccumulate_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                    MPI_Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Get_accumulate,
                   (const void* data, int count, MPI_Datatype type, void* result, int result_count,
                    MPI_Datatype result_type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Get_accumulate_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, void* result, MPI_Count result_count,
                    MPI_Datatype result_type, int rank, MPI_Aint displacement, MPI_Count target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Rget_accumulate,
                   (const void* data, int count, MPI_Datatype type, void* result, int result_count,
                    MPI_Datatype result_type, int rank, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Rget_accumulate_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, void* result, MPI_Count result_count,
                    MPI_Datatype result_type, int rank, MPI_Aint displacement, MPI_Count target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win win, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Fetch_and_op,
                   (const void* data, void* result, MPI_Datatype type, int rank, MPI_Aint displacement, MPI_Op op,
                    MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Compare_and_swap,
                   (const void* desired, const void* expected, void* result, MPI_Datatype type, int rank,
                    MPI_Aint displacement, MPI_Win win));

SENNIT_MPI_DECLARE(int, MPI_Win_fence, (int assertions, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_post, (MPI_Group origins, int assertions, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_start, (MPI_Group targets, int assertions, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_complete, (MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_wait, (MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_test, (MPI_Win win, int* flag));
SENNIT_MPI_DECLARE(int, MPI_Win_lock, (int type, int rank, int assertions, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_unlock, (int rank, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_lock_all, (int assertions, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_unlock_all, (MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_flush, (int rank, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_flush_all, (MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_flush_local, (int rank, MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_flush_local_all, (MPI_Win win));
SENNIT_MPI_DECLARE(int, MPI_Win_sync, (MPI_Win win));
