/* Point-to-point communication. Include <mpi.h>, not this. */

SENNIT_MPI_DECLARE(int, MPI_Send, (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Send_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Isend,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Isend_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Send_init,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Send_init_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ssend, (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ssend_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Issend,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Issend_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ssend_init,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ssend_init_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Bsend, (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Bsend_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Ibsend,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Ibsend_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Bsend_init,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Bsend_init_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Rsend, (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Rsend_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Irsend,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Irsend_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Rsend_init,
                   (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Rsend_init_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Recv,
                   (void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Recv_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Irecv,
                   (void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Irecv_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Recv_init,
                   (void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Recv_init_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Sendrecv,
                   (const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in, int in_count,
                    MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Sendrecv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, int to, int out_tag, void* in,
                    MPI_Count in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Isendrecv,
                   (const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in, int in_count,
                    MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Isendrecv_c,
                   (const void* out, MPI_Count out_count, MPI_Datatype out_type, int to, int out_tag, void* in,
                    MPI_Count in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Sendrecv_replace,
                   (void* data, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag, MPI_Comm comm,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Sendrecv_replace_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                    MPI_Comm comm, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Isendrecv_replace,
                   (void* data, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag, MPI_Comm comm,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Isendrecv_replace_c,
                   (void* data, MPI_Count count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                    MPI_Comm comm, MPI_Request* request));

SENNIT_MPI_DECLARE(int, MPI_Buffer_attach, (void* base, int size));
SENNIT_MPI_DECLARE(int, MPI_Buffer_attach_c, (void* base, MPI_Count size));
SENNIT_MPI_DECLARE(int, MPI_Buffer_detach, (void* address_of_base, int* size));
SENNIT_MPI_DECLARE(int, MPI_Buffer_detach_c, (void* address_of_base, MPI_Count* size));
SENNIT_MPI_DECLARE(int, MPI_Buffer_flush, (void));
SENNIT_MPI_DECLARE(int, MPI_Buffer_iflush, (MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Comm_attach_buffer, (MPI_Comm comm, void* base, int size));
SENNIT_MPI_DECLARE(int, MPI_Comm_attach_buffer_c, (MPI_Comm comm, void* base, MPI_Count size));
SENNIT_MPI_DECLARE(int, MPI_Comm_detach_buffer, (MPI_Comm comm, void* address_of_base, int* size));
SENNIT_MPI_DECLARE(int, MPI_Comm_detach_buffer_c, (MPI_Comm comm, void* address_of_base, MPI_Count* size));
SENNIT_MPI_DECLARE(int, MPI_Comm_flush_buffer, (MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Comm_iflush_buffer, (MPI_Comm comm, MPI_Request* request));

SENNIT_MPI_DECLARE(int, MPI_Probe, (int from, int tag, MPI_Comm comm, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Iprobe, (int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Mprobe, (int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Improbe,
                   (int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Mrecv,
                   (void* data, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Mrecv_c,
                   (void* data, MPI_Count count, MPI_Datatype type, MPI_Message* message, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Imrecv,
                   (void* data, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Imrecv_c,
                   (void* data, MPI_Count count, MPI_Datatype type, MPI_Message* message, MPI_Request* request));

SENNIT_MPI_DECLARE(int, MPI_Start, (MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Startall, (int count, MPI_Request requests[]));
SENNIT_MPI_DECLARE(int, MPI_Cancel, (MPI_Request* handle));
SENNIT_MPI_DECLARE(int, MPI_Request_free, (MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Wait, (MPI_Request* request, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Test, (MPI_Request* request, int* flag, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Request_get_status, (MPI_Request request, int* flag, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Waitall, (int count, MPI_Request requests[], MPI_Status* statuses));
SENNIT_MPI_DECLARE(int, MPI_Testall, (int count, MPI_Request requests[], int* flag, MPI_Status* statuses));
SENNIT_MPI_DECLARE(int, MPI_Request_get_status_all,
                   (int count, const MPI_Request requests[], int* flag, MPI_Status* statuses));
SENNIT_MPI_DECLARE(int, MPI_Waitany, (int count, MPI_Request requests[], int* index, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Testany, (int count, MPI_Request requests[], int* index, int* flag, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Request_get_status_any,
                   (int count, const MPI_Request requests[], int* index, int* flag, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_Waitsome,
                   (int count, MPI_Request requests[], int* finished, int indices[], MPI_Status* statuses));
SENNIT_MPI_DECLARE(int, MPI_Testsome,
                   (int count, MPI_Request requests[], int* finished, int indices[], MPI_Status* statuses));
SENNIT_MPI_DECLARE(int, MPI_Request_get_status_some,
                   (int count, const MPI_Request requests[], int* finished, int indices[], MPI_Status* statuses));

SENNIT_MPI_DECLARE(int, MPI_Grequest_start,
                   (MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                    MPI_Grequest_cancel_function* cancel, void* state, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Grequest_complete, (MPI_Request handle));

SENNIT_MPI_DECLARE(int, MPI_Get_count, (const MPI_Status* status, MPI_Datatype type, int* count));
SENNIT_MPI_DECLARE(int, MPI_Get_count_c, (const MPI_Status* status, MPI_Datatype type, MPI_Count* count));
SENNIT_MPI_DECLARE(int, MPI_Get_elements, (const MPI_Status* status, MPI_Datatype type, int* count));
SENNIT_MPI_DECLARE(int, MPI_Get_elements_c, (const MPI_Status* status, MPI_Datatype type, MPI_Count* count));
SENNIT_MPI_DECLARE(int, MPI_Get_elements_x, (const MPI_Status* status, MPI_Datatype type, MPI_Count* count));
SENNIT_MPI_DECLARE(int, MPI_Status_set_elements, (MPI_Status* status, MPI_Datatype type, int count));
SENNIT_MPI_DECLARE(int, MPI_Status_set_elements_c, (MPI_Status* status, MPI_Datatype type, MPI_Count count));
SENNIT_MPI_DECLARE(int, MPI_Status_set_elements_x, (MPI_Status* status, MPI_Datatype type, MPI_Count count));
SENNIT_MPI_DECLARE(int, MPI_Test_cancelled, (const MPI_Status* status, int* flag));
SENNIT_MPI_DECLARE(int, MPI_Status_set_cancelled, (MPI_Status* status, int flag));
SENNIT_MPI_DECLARE(int, MPI_Status_get_source, (const MPI_Status* status, int* source));
SENNIT_MPI_DECLARE(int, MPI_Status_get_tag, (const MPI_Status* status, int* tag));
SENNIT_MPI_DECLARE(int, MPI_Status_get_error, (const MPI_Status* status, int* code));
SENNIT_MPI_DECLARE(int, MPI_Status_set_source, (MPI_Status* status, int source));
SENNIT_MPI_DECLARE(int, MPI_Status_set_tag, (MPI_Status* status, int tag));
SENNIT_MPI_DECLARE(int, MPI_Status_set_error, (MPI_Status* status, int code));
