/* Functions that exist so that programs load, and only raise an error. Include <mpi.h>, not this. */

SENNIT_MPI_DECLARE(int, MPI_Close_port, (const char*));
SENNIT_MPI_DECLARE(int, MPI_Comm_accept, (const char*, MPI_Info, int, MPI_Comm comm, MPI_Comm*));
SENNIT_MPI_DECLARE(int, MPI_Comm_connect, (const char*, MPI_Info, int, MPI_Comm comm, MPI_Comm*));
SENNIT_MPI_DECLARE(int, MPI_Comm_join, (int, MPI_Comm*));
SENNIT_MPI_DECLARE(int, MPI_Comm_spawn, (const char*, char**, int, MPI_Info, int, MPI_Comm comm, MPI_Comm*, int*));
SENNIT_MPI_DECLARE(int, MPI_Comm_spawn_multiple,
                   (int, char**, char***, const int*, const MPI_Info*, int, MPI_Comm comm, MPI_Comm*, int*));
SENNIT_MPI_DECLARE(int, MPI_Lookup_name, (const char*, MPI_Info, char*));
SENNIT_MPI_DECLARE(int, MPI_Open_port, (MPI_Info, char*));
SENNIT_MPI_DECLARE(int, MPI_Publish_name, (const char*, MPI_Info, const char*));
SENNIT_MPI_DECLARE(int, MPI_Unpublish_name, (const char*, MPI_Info, const char*));
SENNIT_MPI_DECLARE(int, MPI_Group_from_session_pset, (MPI_Session, const char*, MPI_Group*));
SENNIT_MPI_DECLARE(int, MPI_Session_attach_buffer, (MPI_Session, void*, int));
SENNIT_MPI_DECLARE(int, MPI_Session_attach_buffer_c, (MPI_Session, void*, MPI_Count));
SENNIT_MPI_DECLARE(int, MPI_Session_call_errhandler, (MPI_Session, int));
SENNIT_MPI_DECLARE(int, MPI_Session_create_errhandler, (MPI_Session_errhandler_function*, MPI_Errhandler*));
SENNIT_MPI_DECLARE(int, MPI_Session_detach_buffer, (MPI_Session, void*, int*));
SENNIT_MPI_DECLARE(int, MPI_Session_detach_buffer_c, (MPI_Session, void*, MPI_Count*));
SENNIT_MPI_DECLARE(int, MPI_Session_finalize, (MPI_Session*));
SENNIT_MPI_DECLARE(int, MPI_Session_flush_buffer, (MPI_Session));
SENNIT_MPI_DECLARE(int, MPI_Session_get_errhandler, (MPI_Session, MPI_Errhandler*));
SENNIT_MPI_DECLARE(int, MPI_Session_get_info, (MPI_Session, MPI_Info*));
SENNIT_MPI_DECLARE(int, MPI_Session_get_nth_pset, (MPI_Session, MPI_Info, int, int*, char*));
SENNIT_MPI_DECLARE(int, MPI_Session_get_num_psets, (MPI_Session, MPI_Info, int*));
SENNIT_MPI_DECLARE(int, MPI_Session_get_pset_info, (MPI_Session, const char*, MPI_Info*));
SENNIT_MPI_DECLARE(int, MPI_Session_iflush_buffer, (MPI_Session, MPI_Request*));
SENNIT_MPI_DECLARE(int, MPI_Session_init, (MPI_Info, MPI_Errhandler, MPI_Session*));
SENNIT_MPI_DECLARE(int, MPI_Session_set_errhandler, (MPI_Session, MPI_Errhandler));
SENNIT_MPI_DECLARE(int, MPI_Parrived, (MPI_Request, int, int*));
SENNIT_MPI_DECLARE(int, MPI_Pready, (int, MPI_Request));
SENNIT_MPI_DECLARE(int, MPI_Pready_list, (int, const int*, MPI_Request));
SENNIT_MPI_DECLARE(int, MPI_Pready_range, (int, int, MPI_Request));
SENNIT_MPI_DECLARE(int, MPI_Precv_init,
                   (void*, int, int, MPI_Datatype, int, int, MPI_Comm comm, MPI_Info, MPI_Request*));
SENNIT_MPI_DECLARE(int, MPI_Precv_init_c,
                   (void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm comm, MPI_Info, MPI_Request*));
SENNIT_MPI_DECLARE(int, MPI_Psend_init,
                   (const void*, int, int, MPI_Datatype, int, int, MPI_Comm comm, MPI_Info, MPI_Request*));
SENNIT_MPI_DECLARE(int, MPI_Psend_init_c,
                   (const void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm comm, MPI_Info, MPI_Request*));
SENNIT_MPI_DECLARE(int, MPI_Abi_get_fortran_booleans, (int, void*, void*, int*));
SENNIT_MPI_DECLARE(int, MPI_Abi_get_fortran_info, (MPI_Info*));
SENNIT_MPI_DECLARE(int, MPI_Abi_set_fortran_booleans, (int, void*, void*));
SENNIT_MPI_DECLARE(int, MPI_Abi_set_fortran_info, (MPI_Info));
SENNIT_MPI_DECLARE(int, MPI_Register_datarep,
                   (const char*, MPI_Datarep_conversion_function*, MPI_Datarep_conversion_function*,
                    MPI_Datarep_extent_function*, void*));
SENNIT_MPI_DECLARE(int, MPI_Register_datarep_c,
                   (const char*, MPI_Datarep_conversion_function_c*, MPI_Datarep_conversion_function_c*,
                    MPI_Datarep_extent_function*, void*));
SENNIT_MPI_DECLARE(int, MPI_T_category_changed, (int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_categories, (int, int, int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_cvars, (int, int, int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_events, (int, int, int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_index, (const char*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_info, (int, char*, int*, char*, int*, int*, int*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_num, (int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_num_events, (int, int*));
SENNIT_MPI_DECLARE(int, MPI_T_category_get_pvars, (int, int, int*));
SENNIT_MPI_DECLARE(int, MPI_T_cvar_get_index, (const char*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_cvar_get_info,
                   (int, char*, int*, int*, MPI_Datatype*, MPI_T_enum*, char*, int*, int*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_cvar_get_num, (int*));
SENNIT_MPI_DECLARE(int, MPI_T_cvar_handle_alloc, (int, void*, MPI_T_cvar_handle*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_cvar_handle_free, (MPI_T_cvar_handle*));
SENNIT_MPI_DECLARE(int, MPI_T_cvar_read, (MPI_T_cvar_handle, void*));
SENNIT_MPI_DECLARE(int, MPI_T_cvar_write, (MPI_T_cvar_handle, const void*));
SENNIT_MPI_DECLARE(int, MPI_T_enum_get_info, (MPI_T_enum, int*, char*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_enum_get_item, (MPI_T_enum, int, int*, char*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_event_callback_get_info, (MPI_T_event_registration, MPI_T_cb_safety, MPI_Info*));
SENNIT_MPI_DECLARE(int, MPI_T_event_callback_set_info, (MPI_T_event_registration, MPI_T_cb_safety, MPI_Info));
SENNIT_MPI_DECLARE(int, MPI_T_event_copy, (MPI_T_event_instance, void*));
SENNIT_MPI_DECLARE(int, MPI_T_event_get_index, (const char*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_event_get_info,
                   (int, char*, int*, int*, MPI_Datatype*, MPI_Aint*, int*, MPI_T_enum*, MPI_Info*, char*, int*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_event_get_num, (int*));
SENNIT_MPI_DECLARE(int, MPI_T_event_get_source, (MPI_T_event_instance, int*));
SENNIT_MPI_DECLARE(int, MPI_T_event_get_timestamp, (MPI_T_event_instance, MPI_Count*));
SENNIT_MPI_DECLARE(int, MPI_T_event_handle_alloc, (int, void*, MPI_Info, MPI_T_event_registration*));
SENNIT_MPI_DECLARE(int, MPI_T_event_handle_free, (MPI_T_event_registration, void*, MPI_T_event_free_cb_function));
SENNIT_MPI_DECLARE(int, MPI_T_event_handle_get_info, (MPI_T_event_registration, MPI_Info*));
SENNIT_MPI_DECLARE(int, MPI_T_event_handle_set_info, (MPI_T_event_registration, MPI_Info));
SENNIT_MPI_DECLARE(int, MPI_T_event_read, (MPI_T_event_instance, int, void*));
SENNIT_MPI_DECLARE(int, MPI_T_event_register_callback,
                   (MPI_T_event_registration, MPI_T_cb_safety, MPI_Info, void*, MPI_T_event_cb_function));
SENNIT_MPI_DECLARE(int, MPI_T_event_set_dropped_handler, (MPI_T_event_registration, MPI_T_event_dropped_cb_function));
SENNIT_MPI_DECLARE(int, MPI_T_finalize, (void));
SENNIT_MPI_DECLARE(int, MPI_T_init_thread, (int, int*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_get_index, (const char*, int, int*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_get_info,
                   (int, char*, int*, int*, int*, MPI_Datatype*, MPI_T_enum*, char*, int*, int*, int*, int*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_get_num, (int*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_handle_alloc, (MPI_T_pvar_session, int, void*, MPI_T_pvar_handle*, int*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_handle_free, (MPI_T_pvar_session, MPI_T_pvar_handle*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_read, (MPI_T_pvar_session, MPI_T_pvar_handle, void*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_readreset, (MPI_T_pvar_session, MPI_T_pvar_handle, void*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_reset, (MPI_T_pvar_session, MPI_T_pvar_handle));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_session_create, (MPI_T_pvar_session*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_session_free, (MPI_T_pvar_session*));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_start, (MPI_T_pvar_session, MPI_T_pvar_handle));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_stop, (MPI_T_pvar_session, MPI_T_pvar_handle));
SENNIT_MPI_DECLARE(int, MPI_T_pvar_write, (MPI_T_pvar_session, MPI_T_pvar_handle, const void*));
SENNIT_MPI_DECLARE(int, MPI_T_source_get_info,
                   (int, char*, int*, char*, int*, MPI_T_source_order*, MPI_Count*, MPI_Count*, MPI_Info*));
SENNIT_MPI_DECLARE(int, MPI_T_source_get_num, (int*));
SENNIT_MPI_DECLARE(int, MPI_T_source_get_timestamp, (int, MPI_Count*));
