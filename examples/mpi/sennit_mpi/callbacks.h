/* The types of a program's callbacks, and the predefined ones. Include <mpi.h>, not this. */

typedef void MPI_User_function(void* in, void* in_and_out, int* count, MPI_Datatype* type);
typedef void MPI_User_function_c(void* in, void* in_and_out, MPI_Count* count, MPI_Datatype* type);

typedef int MPI_Grequest_query_function(void* state, MPI_Status* status);
typedef int MPI_Grequest_free_function(void* state);
typedef int MPI_Grequest_cancel_function(void* state, int complete);

typedef int MPI_Comm_copy_attr_function(MPI_Comm from, int key, void* state, void* value, void* address_of_copy,
                                        int* keep);
typedef int MPI_Comm_delete_attr_function(MPI_Comm from, int key, void* value, void* state);
#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function*)0)
#define MPI_COMM_DUP_FN ((MPI_Comm_copy_attr_function*)1)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function*)0)

typedef int MPI_Type_copy_attr_function(MPI_Datatype from, int key, void* state, void* value, void* address_of_copy,
                                        int* keep);
typedef int MPI_Type_delete_attr_function(MPI_Datatype from, int key, void* value, void* state);
#define MPI_TYPE_NULL_COPY_FN ((MPI_Type_copy_attr_function*)0)
#define MPI_TYPE_DUP_FN ((MPI_Type_copy_attr_function*)1)
#define MPI_TYPE_NULL_DELETE_FN ((MPI_Type_delete_attr_function*)0)

typedef int MPI_Win_copy_attr_function(MPI_Win from, int key, void* state, void* value, void* address_of_copy,
                                       int* keep);
typedef int MPI_Win_delete_attr_function(MPI_Win from, int key, void* value, void* state);
#define MPI_WIN_NULL_COPY_FN ((MPI_Win_copy_attr_function*)0)
#define MPI_WIN_DUP_FN ((MPI_Win_copy_attr_function*)1)
#define MPI_WIN_NULL_DELETE_FN ((MPI_Win_delete_attr_function*)0)

/* MPI 1's names for those of communicators. */
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;
#define MPI_NULL_COPY_FN MPI_COMM_NULL_COPY_FN
#define MPI_DUP_FN MPI_COMM_DUP_FN
#define MPI_NULL_DELETE_FN MPI_COMM_NULL_DELETE_FN

typedef void MPI_Comm_errhandler_function(MPI_Comm* source, int* code, ...);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef void MPI_Win_errhandler_function(MPI_Win* source, int* code, ...);
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;
typedef void MPI_File_errhandler_function(MPI_File* source, int* code, ...);
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef void MPI_Session_errhandler_function(MPI_Session* source, int* code, ...);
typedef MPI_Session_errhandler_function MPI_Session_errhandler_fn;

typedef int MPI_Datarep_extent_function(MPI_Datatype type, MPI_Aint* extent, void* state);
typedef int MPI_Datarep_conversion_function(void* data, MPI_Datatype type, int count, void* in_file,
                                            MPI_Offset position, void* state);
typedef int MPI_Datarep_conversion_function_c(void* data, MPI_Datatype type, MPI_Count count, void* in_file,
                                              MPI_Offset position, void* state);
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function*)0)
#define MPI_CONVERSION_FN_NULL_C ((MPI_Datarep_conversion_function_c*)0)

typedef void MPI_T_event_cb_function(MPI_T_event_instance event, MPI_T_event_registration registration,
                                     MPI_T_cb_safety safety, void* state);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration registration, MPI_T_cb_safety safety, void* state);
typedef void MPI_T_event_dropped_cb_function(MPI_Count count, MPI_T_event_registration registration, int source,
                                             MPI_T_cb_safety safety, void* state);
