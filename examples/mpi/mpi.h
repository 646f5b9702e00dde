/* A subset of MPI 3.1 over sennit, for C and C++. What is not declared here does not exist, so a program that needs
 * more fails to build. docs/mpi.md lists the subset and tells how to link. */
#ifndef SENNIT_EXAMPLES_MPI_H
#define SENNIT_EXAMPLES_MPI_H

#include <stddef.h>

#define MPI_VERSION 3
#define MPI_SUBVERSION 1

typedef ptrdiff_t MPI_Aint;
typedef long MPI_Offset;
typedef long MPI_Count;

/* Each kind of handle has a range of its own, so one passed for another is an error. Every null handle is 0. */
typedef int MPI_Comm;
typedef int MPI_Datatype;
typedef int MPI_Op;
typedef int MPI_Errhandler;
typedef int MPI_Message;
typedef int MPI_Request;
typedef int MPI_Info;

typedef struct MPI_Status {
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
  int sennit_cancelled;
  size_t sennit_bytes;
} MPI_Status;

#define MPI_COMM_NULL 0
#define MPI_DATATYPE_NULL 0
#define MPI_OP_NULL 0
#define MPI_ERRHANDLER_NULL 0
#define MPI_MESSAGE_NULL 0
#define MPI_REQUEST_NULL 0
#define MPI_INFO_NULL 0

#define MPI_COMM_WORLD 0x10000000
#define MPI_COMM_SELF 0x10000001

#define MPI_CHAR 0x20000000
#define MPI_WCHAR 0x20000001
#define MPI_BYTE 0x20000002
#define MPI_PACKED 0x20000003
#define MPI_SIGNED_CHAR 0x20000004
#define MPI_UNSIGNED_CHAR 0x20000005
#define MPI_SHORT 0x20000006
#define MPI_UNSIGNED_SHORT 0x20000007
#define MPI_INT 0x20000008
#define MPI_UNSIGNED 0x20000009
#define MPI_LONG 0x2000000A
#define MPI_UNSIGNED_LONG 0x2000000B
#define MPI_LONG_LONG_INT 0x2000000C
#define MPI_UNSIGNED_LONG_LONG 0x2000000D
#define MPI_INT8_T 0x2000000E
#define MPI_UINT8_T 0x2000000F
#define MPI_INT16_T 0x20000010
#define MPI_UINT16_T 0x20000011
#define MPI_INT32_T 0x20000012
#define MPI_UINT32_T 0x20000013
#define MPI_INT64_T 0x20000014
#define MPI_UINT64_T 0x20000015
#define MPI_AINT 0x20000016
#define MPI_OFFSET 0x20000017
#define MPI_COUNT 0x20000018
#define MPI_FLOAT 0x20000019
#define MPI_DOUBLE 0x2000001A
#define MPI_LONG_DOUBLE 0x2000001B
#define MPI_C_BOOL 0x2000001C
#define MPI_C_FLOAT_COMPLEX 0x2000001D
#define MPI_C_DOUBLE_COMPLEX 0x2000001E
#define MPI_C_LONG_DOUBLE_COMPLEX 0x2000001F
#define MPI_FLOAT_INT 0x20000020
#define MPI_DOUBLE_INT 0x20000021
#define MPI_LONG_INT 0x20000022
#define MPI_2INT 0x20000023
#define MPI_SHORT_INT 0x20000024
#define MPI_LONG_DOUBLE_INT 0x20000025
#define MPI_LONG_LONG MPI_LONG_LONG_INT
#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX
#define MPI_CXX_BOOL MPI_C_BOOL
#define MPI_CXX_FLOAT_COMPLEX MPI_C_FLOAT_COMPLEX
#define MPI_CXX_DOUBLE_COMPLEX MPI_C_DOUBLE_COMPLEX
#define MPI_CXX_LONG_DOUBLE_COMPLEX MPI_C_LONG_DOUBLE_COMPLEX

#define MPI_MAX 0x30000000
#define MPI_MIN 0x30000001
#define MPI_SUM 0x30000002
#define MPI_PROD 0x30000003
#define MPI_LAND 0x30000004
#define MPI_BAND 0x30000005
#define MPI_LOR 0x30000006
#define MPI_BOR 0x30000007
#define MPI_LXOR 0x30000008
#define MPI_BXOR 0x30000009
#define MPI_MAXLOC 0x3000000A
#define MPI_MINLOC 0x3000000B

#define MPI_ERRORS_ARE_FATAL 0x40000000
#define MPI_ERRORS_RETURN 0x40000001

#define MPI_MESSAGE_NO_PROC 0x4FFFFFFF

#define MPI_ANY_SOURCE (-1)
#define MPI_ANY_TAG (-1)
#define MPI_PROC_NULL (-2)
#define MPI_UNDEFINED (-32766)

#define MPI_BOTTOM ((void*)0)
#define MPI_IN_PLACE ((void*)1)
#define MPI_STATUS_IGNORE ((MPI_Status*)0)
#define MPI_STATUSES_IGNORE ((MPI_Status*)0)

#define MPI_MAX_PROCESSOR_NAME 256
#define MPI_MAX_ERROR_STRING 256
#define MPI_BSEND_OVERHEAD 64

#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE 3

#define MPI_KEYVAL_INVALID 0
#define MPI_TAG_UB 1
#define MPI_HOST 2
#define MPI_IO 3
#define MPI_WTIME_IS_GLOBAL 4
#define MPI_LASTUSEDCODE 5
#define MPI_UNIVERSE_SIZE 6
#define MPI_APPNUM 7

#define MPI_SUCCESS 0
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COUNT 2
#define MPI_ERR_TYPE 3
#define MPI_ERR_TAG 4
#define MPI_ERR_COMM 5
#define MPI_ERR_RANK 6
#define MPI_ERR_REQUEST 7
#define MPI_ERR_ROOT 8
#define MPI_ERR_GROUP 9
#define MPI_ERR_OP 10
#define MPI_ERR_TOPOLOGY 11
#define MPI_ERR_DIMS 12
#define MPI_ERR_ARG 13
#define MPI_ERR_UNKNOWN 14
#define MPI_ERR_TRUNCATE 15
#define MPI_ERR_OTHER 16
#define MPI_ERR_INTERN 17
#define MPI_ERR_IN_STATUS 18
#define MPI_ERR_PENDING 19
#define MPI_ERR_KEYVAL 20
#define MPI_ERR_NO_MEM 21
#define MPI_ERR_BASE 22
#define MPI_ERR_INFO 23
#define MPI_ERR_LASTCODE 24

#ifdef __cplusplus
extern "C" {
#endif

int MPI_Init(int* argc, char*** argv);
int MPI_Init_thread(int* argc, char*** argv, int required, int* provided);
int MPI_Initialized(int* flag);
int MPI_Finalize(void);
int MPI_Finalized(int* flag);
int MPI_Abort(MPI_Comm comm, int code);
double MPI_Wtime(void);
double MPI_Wtick(void);
int MPI_Pcontrol(int level, ...);
int MPI_Get_version(int* version, int* subversion);
int MPI_Get_processor_name(char* name, int* length);
int MPI_Error_class(int code, int* error_class);
int MPI_Error_string(int code, char* text, int* length);
int MPI_Alloc_mem(MPI_Aint bytes, MPI_Info info, void* address_of_base);
int MPI_Free_mem(void* base);

int MPI_Comm_rank(MPI_Comm comm, int* rank);
int MPI_Comm_size(MPI_Comm comm, int* size);
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made);
int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* made);
int MPI_Comm_free(MPI_Comm* comm);
int MPI_Comm_get_attr(MPI_Comm comm, int key, void* address_of_value, int* flag);
int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler);

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm);
int MPI_Ssend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm);
int MPI_Bsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm);
int MPI_Rsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm);
int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request);
int MPI_Issend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request);
int MPI_Ibsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request);
int MPI_Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status);
int MPI_Irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request);
int MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status);
int MPI_Sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                         MPI_Comm comm, MPI_Status* status);
int MPI_Buffer_attach(void* buffer, int bytes);
int MPI_Buffer_detach(void* address_of_buffer, int* bytes);
int MPI_Get_count(const MPI_Status* status, MPI_Datatype type, int* count);

int MPI_Send_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request* request);
int MPI_Ssend_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                   MPI_Request* request);
int MPI_Bsend_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                   MPI_Request* request);
int MPI_Recv_init(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request);
int MPI_Start(MPI_Request* request);
int MPI_Startall(int count, MPI_Request requests[]);

int MPI_Probe(int from, int tag, MPI_Comm comm, MPI_Status* status);
int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status);
int MPI_Mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status);
int MPI_Improbe(int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status);
int MPI_Mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status);
int MPI_Imrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request);

int MPI_Cancel(MPI_Request* request);
int MPI_Test_cancelled(const MPI_Status* status, int* flag);
int MPI_Request_free(MPI_Request* request);
int MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status);
int MPI_Wait(MPI_Request* request, MPI_Status* status);
int MPI_Waitall(int count, MPI_Request requests[], MPI_Status* statuses);
int MPI_Waitany(int count, MPI_Request requests[], int* index, MPI_Status* status);
int MPI_Waitsome(int count, MPI_Request requests[], int* completed, int indices[], MPI_Status* statuses);
int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status);
int MPI_Testall(int count, MPI_Request requests[], int* flag, MPI_Status* statuses);
int MPI_Testany(int count, MPI_Request requests[], int* index, int* flag, MPI_Status* status);
int MPI_Testsome(int count, MPI_Request requests[], int* completed, int indices[], MPI_Status* statuses);

int MPI_Type_contiguous(int count, MPI_Datatype old, MPI_Datatype* made);
int MPI_Type_vector(int count, int block, int stride, MPI_Datatype old, MPI_Datatype* made);
int MPI_Type_indexed(int count, const int blocks[], const int offsets[], MPI_Datatype old, MPI_Datatype* made);
int MPI_Type_commit(MPI_Datatype* type);
int MPI_Type_free(MPI_Datatype* type);
int MPI_Type_size(MPI_Datatype type, int* bytes);

int MPI_Barrier(MPI_Comm comm);
int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm);
int MPI_Reduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm);
int MPI_Allreduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm);
int MPI_Scan(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm);
int MPI_Gather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
               int root, MPI_Comm comm);
int MPI_Gatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                const int in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm);
int MPI_Scatter(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                int root, MPI_Comm comm);
int MPI_Scatterv(const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                 int in_count, MPI_Datatype in_type, int root, MPI_Comm comm);
int MPI_Allgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                  MPI_Comm comm);
int MPI_Allgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                   const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm);
int MPI_Alltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                 MPI_Comm comm);
int MPI_Alltoallv(const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                  const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm);

#ifdef __cplusplus
}
#endif

#endif
