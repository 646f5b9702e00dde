/* Datatypes. Include <mpi.h>, not this. */

SENNIT_MPI_DECLARE(int, MPI_Type_contiguous, (int count, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_contiguous_c, (MPI_Count count, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_vector, (int count, int length, int stride, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_vector_c,
                   (MPI_Count count, MPI_Count length, MPI_Count stride, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_hvector,
                   (int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_hvector_c,
                   (MPI_Count count, MPI_Count length, MPI_Count stride, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_indexed,
                   (int count, const int lengths[], const int offsets[], MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_indexed_c,
                   (MPI_Count count, const MPI_Count lengths[], const MPI_Count offsets[], MPI_Datatype old,
                    MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_hindexed,
                   (int count, const int lengths[], const MPI_Aint offsets[], MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_hindexed_c,
                   (MPI_Count count, const MPI_Count lengths[], const MPI_Count offsets[], MPI_Datatype old,
                    MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_indexed_block,
                   (int count, int length, const int offsets[], MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_indexed_block_c,
                   (MPI_Count count, MPI_Count length, const MPI_Count offsets[], MPI_Datatype old,
                    MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_hindexed_block,
                   (int count, int length, const MPI_Aint offsets[], MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_hindexed_block_c,
                   (MPI_Count count, MPI_Count length, const MPI_Count offsets[], MPI_Datatype old,
                    MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_struct,
                   (int count, const int lengths[], const MPI_Aint offsets[], const MPI_Datatype types[],
                    MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_struct_c,
                   (MPI_Count count, const MPI_Count lengths[], const MPI_Count offsets[], const MPI_Datatype types[],
                    MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_subarray,
                   (int axes, const int sizes[], const int lengths[], const int starts[], int order, MPI_Datatype old,
                    MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_subarray_c,
                   (int axes, const MPI_Count sizes[], const MPI_Count lengths[], const MPI_Count starts[], int order,
                    MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_darray,
                   (int size, int rank, int axes, const int sizes[], const int distributions[], const int arguments[],
                    const int processes[], int order, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_darray_c,
                   (int size, int rank, int axes, const MPI_Count sizes[], const int distributions[],
                    const int arguments[], const int processes[], int order, MPI_Datatype old, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_resized,
                   (MPI_Datatype old, MPI_Aint lower, MPI_Aint extent, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_create_resized_c,
                   (MPI_Datatype old, MPI_Count lower, MPI_Count extent, MPI_Datatype* made));
SENNIT_MPI_DECLARE(int, MPI_Type_dup, (MPI_Datatype old, MPI_Datatype* made));

SENNIT_MPI_DECLARE(int, MPI_Type_commit, (MPI_Datatype* type));
SENNIT_MPI_DECLARE(int, MPI_Type_free, (MPI_Datatype* type));
SENNIT_MPI_DECLARE(int, MPI_Type_size, (MPI_Datatype type, int* size));
SENNIT_MPI_DECLARE(int, MPI_Type_size_c, (MPI_Datatype type, MPI_Count* size));
SENNIT_MPI_DECLARE(int, MPI_Type_get_extent, (MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent));
SENNIT_MPI_DECLARE(int, MPI_Type_get_extent_c, (MPI_Datatype type, MPI_Count* lower, MPI_Count* extent));
SENNIT_MPI_DECLARE(int, MPI_Type_get_true_extent, (MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent));
SENNIT_MPI_DECLARE(int, MPI_Type_get_true_extent_c, (MPI_Datatype type, MPI_Count* lower, MPI_Count* extent));
SENNIT_MPI_DECLARE(int, MPI_Type_size_x, (MPI_Datatype type, MPI_Count* size));
SENNIT_MPI_DECLARE(int, MPI_Type_get_extent_x, (MPI_Datatype type, MPI_Count* lower, MPI_Count* extent));
SENNIT_MPI_DECLARE(int, MPI_Type_get_true_extent_x, (MPI_Datatype type, MPI_Count* lower, MPI_Count* extent));
SENNIT_MPI_DECLARE(int, MPI_Type_get_envelope,
                   (MPI_Datatype type, int* integers, int* addresses, int* types, int* combiner));
SENNIT_MPI_DECLARE(int, MPI_Type_get_envelope_c,
                   (MPI_Datatype type, MPI_Count* integers, MPI_Count* addresses, MPI_Count* counts, MPI_Count* types,
                    int* combiner));
SENNIT_MPI_DECLARE(int, MPI_Type_get_contents,
                   (MPI_Datatype type, int integer_room, int address_room, int type_room, int integers[],
                    MPI_Aint addresses[], MPI_Datatype types[]));
SENNIT_MPI_DECLARE(int, MPI_Type_get_contents_c,
                   (MPI_Datatype type, MPI_Count integer_room, MPI_Count address_room, MPI_Count count_room,
                    MPI_Count type_room, int integers[], MPI_Aint addresses[], MPI_Count counts[],
                    MPI_Datatype types[]));
SENNIT_MPI_DECLARE(int, MPI_Type_set_name, (MPI_Datatype type, const char* name));
SENNIT_MPI_DECLARE(int, MPI_Type_get_name, (MPI_Datatype type, char* name, int* length));
SENNIT_MPI_DECLARE(int, MPI_Get_address, (const void* place, MPI_Aint* address));
SENNIT_MPI_DECLARE(MPI_Aint, MPI_Aint_add, (MPI_Aint base, MPI_Aint offset));
SENNIT_MPI_DECLARE(MPI_Aint, MPI_Aint_diff, (MPI_Aint left, MPI_Aint right));

SENNIT_MPI_DECLARE(int, MPI_Type_match_size, (int type_class, int size, MPI_Datatype* found));
SENNIT_MPI_DECLARE(int, MPI_Type_get_value_index, (MPI_Datatype value, MPI_Datatype index, MPI_Datatype* found));
SENNIT_MPI_DECLARE(int, MPI_Type_create_f90_integer, (int range, MPI_Datatype* found));
SENNIT_MPI_DECLARE(int, MPI_Type_create_f90_real, (int precision, int range, MPI_Datatype* found));
SENNIT_MPI_DECLARE(int, MPI_Type_create_f90_complex, (int precision, int range, MPI_Datatype* found));

SENNIT_MPI_DECLARE(int, MPI_Pack,
                   (const void* data, int count, MPI_Datatype type, void* packed, int size, int* position,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Pack_c,
                   (const void* data, MPI_Count count, MPI_Datatype type, void* packed, MPI_Count size,
                    MPI_Count* position, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Unpack,
                   (const void* packed, int size, int* position, void* data, int count, MPI_Datatype type,
                    MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Unpack_c,
                   (const void* packed, MPI_Count size, MPI_Count* position, void* data, MPI_Count count,
                    MPI_Datatype type, MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPI_Pack_size, (int count, MPI_Datatype type, MPI_Comm comm, int* size));
SENNIT_MPI_DECLARE(int, MPI_Pack_size_c, (MPI_Count count, MPI_Datatype type, MPI_Comm comm, MPI_Count* size));
SENNIT_MPI_DECLARE(int, MPI_Pack_external,
                   (const char* representation, const void* data, int count, MPI_Datatype type, void* packed,
                    MPI_Aint size, MPI_Aint* position));
SENNIT_MPI_DECLARE(int, MPI_Pack_external_c,
                   (const char* representation, const void* data, MPI_Count count, MPI_Datatype type, void* packed,
                    MPI_Count size, MPI_Count* position));
SENNIT_MPI_DECLARE(int, MPI_Unpack_external,
                   (const char* representation, const void* packed, MPI_Aint size, MPI_Aint* position, void* data,
                    int count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_Unpack_external_c,
                   (const char* representation, const void* packed, MPI_Count size, MPI_Count* position, void* data,
                    MPI_Count count, MPI_Datatype type));
SENNIT_MPI_DECLARE(int, MPI_Pack_external_size,
                   (const char* representation, int count, MPI_Datatype type, MPI_Aint* size));
SENNIT_MPI_DECLARE(int, MPI_Pack_external_size_c,
                   (const char* representation, MPI_Count count, MPI_Datatype type, MPI_Count* size));
