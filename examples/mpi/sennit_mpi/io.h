/* File I/O. Include <mpi.h>, not this. */

SENNIT_MPI_DECLARE(int, MPI_File_open, (MPI_Comm comm, const char* name, int mode, MPI_Info info, MPI_File* made));
SENNIT_MPI_DECLARE(int, MPI_File_close, (MPI_File* file));
SENNIT_MPI_DECLARE(int, MPI_File_delete, (const char* name, MPI_Info info));
SENNIT_MPI_DECLARE(int, MPI_File_get_size, (MPI_File file, MPI_Offset* size));
SENNIT_MPI_DECLARE(int, MPI_File_set_size, (MPI_File file, MPI_Offset size));
SENNIT_MPI_DECLARE(int, MPI_File_preallocate, (MPI_File file, MPI_Offset size));
SENNIT_MPI_DECLARE(int, MPI_File_sync, (MPI_File file));
SENNIT_MPI_DECLARE(int, MPI_File_get_group, (MPI_File file, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_File_get_amode, (MPI_File file, int* mode));
SENNIT_MPI_DECLARE(int, MPI_File_set_info, (MPI_File file, MPI_Info info));
SENNIT_MPI_DECLARE(int, MPI_File_get_info, (MPI_File file, MPI_Info* made));
SENNIT_MPI_DECLARE(int, MPI_File_get_atomicity, (MPI_File file, int* flag));
SENNIT_MPI_DECLARE(int, MPI_File_set_atomicity, (MPI_File file, int flag));
SENNIT_MPI_DECLARE(int, MPI_File_set_view,
                   (MPI_File file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                    const char* representation, MPI_Info info));
SENNIT_MPI_DECLARE(int, MPI_File_get_view,
                   (MPI_File file, MPI_Offset* displacement, MPI_Datatype* etype, MPI_Datatype* filetype,
                    char* representation));
SENNIT_MPI_DECLARE(int, MPI_File_get_type_extent, (MPI_File file, MPI_Datatype type, MPI_Aint* extent));
SENNIT_MPI_DECLARE(int, MPI_File_get_type_extent_c, (MPI_File file, MPI_Datatype type, MPI_Count* extent));
SENNIT_MPI_DECLARE(int, MPI_File_get_byte_offset, (MPI_File file, MPI_Offset offset, MPI_Offset* byte));
SENNIT_MPI_DECLARE(int, MPI_File_seek, (MPI_File file, MPI_Offset offset, int whence));
SENNIT_MPI_DECLARE(int, MPI_File_seek_shared, (MPI_File file, MPI_Offset offset, int whence));
SENNIT_MPI_DECLARE(int, MPI_File_get_position, (MPI_File file, MPI_Offset* offset));
SENNIT_MPI_DECLARE(int, MPI_File_get_position_shared, (MPI_File file, MPI_Offset* offset));

SENNIT_MPI_DECLARE(int, MPI_File_read, (MPI_File file, void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_c,
                   (MPI_File file, void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_at,
                   (MPI_File file, MPI_Offset offset, void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_at_c,
                   (MPI_File file, MPI_Offset offset, void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_shared,
                   (MPI_File file, void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_shared_c,
                   (MPI_File file, void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_all,
                   (MPI_File file, void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_all_c,
                   (MPI_File file, void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_all_begin, (MPI_File file, void* data, int count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_read_all_begin_c, (MPI_File file, void* data, MPI_Count count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_read_all_end, (MPI_File file, void* data, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_at_all,
                   (MPI_File file, MPI_Offset offset, void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_at_all_c,
                   (MPI_File file, MPI_Offset offset, void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_at_all_begin,
                   (MPI_File file, MPI_Offset offset, void* data, int count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_read_at_all_begin_c,
                   (MPI_File file, MPI_Offset offset, void* data, MPI_Count count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_read_at_all_end, (MPI_File file, void* data, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_ordered,
                   (MPI_File file, void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_ordered_c,
                   (MPI_File file, void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_read_ordered_begin, (MPI_File file, void* data, int count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_read_ordered_begin_c, (MPI_File file, void* data, MPI_Count count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_read_ordered_end, (MPI_File file, void* data, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_iread,
                   (MPI_File file, void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_c,
                   (MPI_File file, void* data, MPI_Count count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_all,
                   (MPI_File file, void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_all_c,
                   (MPI_File file, void* data, MPI_Count count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_at,
                   (MPI_File file, MPI_Offset offset, void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_at_c,
                   (MPI_File file, MPI_Offset offset, void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_at_all,
                   (MPI_File file, MPI_Offset offset, void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_at_all_c,
                   (MPI_File file, MPI_Offset offset, void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_shared,
                   (MPI_File file, void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iread_shared_c,
                   (MPI_File file, void* data, MPI_Count count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_write,
                   (MPI_File file, const void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_at,
                   (MPI_File file, MPI_Offset offset, const void* data, int count, MPI_Datatype type,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_at_c,
                   (MPI_File file, MPI_Offset offset, const void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_shared,
                   (MPI_File file, const void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_shared_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_all,
                   (MPI_File file, const void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_all_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_all_begin, (MPI_File file, const void* data, int count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_write_all_begin_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_write_all_end, (MPI_File file, const void* data, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_at_all,
                   (MPI_File file, MPI_Offset offset, const void* data, int count, MPI_Datatype type,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_at_all_c,
                   (MPI_File file, MPI_Offset offset, const void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_at_all_begin,
                   (MPI_File file, MPI_Offset offset, const void* data, int count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_write_at_all_begin_c,
                   (MPI_File file, MPI_Offset offset, const void* data, MPI_Count count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_write_at_all_end, (MPI_File file, const void* data, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_ordered,
                   (MPI_File file, const void* data, int count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_ordered_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_write_ordered_begin, (MPI_File file, const void* data, int count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_write_ordered_begin_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_File_write_ordered_end, (MPI_File file, const void* data, MPI_Status* status));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite,
                   (MPI_File file, const void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_all,
                   (MPI_File file, const void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_all_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_at,
                   (MPI_File file, MPI_Offset offset, const void* data, int count, MPI_Datatype type,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_at_c,
                   (MPI_File file, MPI_Offset offset, const void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_at_all,
                   (MPI_File file, MPI_Offset offset, const void* data, int count, MPI_Datatype type,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_at_all_c,
                   (MPI_File file, MPI_Offset offset, const void* data, MPI_Count count, MPI_Datatype type,
                    MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_shared,
                   (MPI_File file, const void* data, int count, MPI_Datatype type, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_File_iwrite_shared_c,
                   (MPI_File file, const void* data, MPI_Count count, MPI_Datatype type, MPI_Request* request));
