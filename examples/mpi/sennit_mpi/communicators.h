/* Groups, communicators, attributes and topologies. Include <mpi.h>, not this. */

SENNIT_MPI_DECLARE(int, MPI_Group_size, (MPI_Group group, int* size));
SENNIT_MPI_DECLARE(int, MPI_Group_rank, (MPI_Group group, int* rank));
SENNIT_MPI_DECLARE(int, MPI_Group_compare, (MPI_Group left, MPI_Group right, int* result));
SENNIT_MPI_DECLARE(int, MPI_Group_translate_ranks,
                   (MPI_Group from, int count, const int ranks[], MPI_Group to, int results[]));
SENNIT_MPI_DECLARE(int, MPI_Group_union, (MPI_Group left, MPI_Group right, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Group_intersection, (MPI_Group left, MPI_Group right, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Group_difference, (MPI_Group left, MPI_Group right, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Group_incl, (MPI_Group group, int count, const int ranks[], MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Group_excl, (MPI_Group group, int count, const int ranks[], MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Group_range_incl, (MPI_Group group, int count, int ranges[][3], MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Group_range_excl, (MPI_Group group, int count, int ranges[][3], MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Group_free, (MPI_Group* group));

SENNIT_MPI_DECLARE(int, MPI_Comm_rank, (MPI_Comm comm, int* rank));
SENNIT_MPI_DECLARE(int, MPI_Comm_size, (MPI_Comm comm, int* size));
SENNIT_MPI_DECLARE(int, MPI_Comm_group, (MPI_Comm comm, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_compare, (MPI_Comm left, MPI_Comm right, int* result));
SENNIT_MPI_DECLARE(int, MPI_Comm_test_inter, (MPI_Comm comm, int* flag));
SENNIT_MPI_DECLARE(int, MPI_Comm_remote_size, (MPI_Comm comm, int* size));
SENNIT_MPI_DECLARE(int, MPI_Comm_remote_group, (MPI_Comm comm, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_get_parent, (MPI_Comm* parent));
SENNIT_MPI_DECLARE(int, MPI_Comm_set_name, (MPI_Comm comm, const char* name));
SENNIT_MPI_DECLARE(int, MPI_Comm_get_name, (MPI_Comm comm, char* name, int* length));
SENNIT_MPI_DECLARE(int, MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info));
SENNIT_MPI_DECLARE(int, MPI_Comm_get_info, (MPI_Comm comm, MPI_Info* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_free, (MPI_Comm* comm));
SENNIT_MPI_DECLARE(int, MPI_Comm_disconnect, (MPI_Comm* comm));

SENNIT_MPI_DECLARE(int, MPI_Comm_dup, (MPI_Comm comm, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_idup, (MPI_Comm comm, MPI_Comm* made, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Comm_idup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* made, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPI_Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_split_type, (MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Intercomm_create,
                   (MPI_Comm comm, int leader, MPI_Comm bridge, int remote_leader, int tag, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Comm_create_from_group,
                   (MPI_Group group, const char* tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Intercomm_create_from_groups,
                   (MPI_Group own, int leader, MPI_Group remote, int remote_leader, const char* tag, MPI_Info info,
                    MPI_Errhandler handler, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Intercomm_merge, (MPI_Comm comm, int high, MPI_Comm* made));

SENNIT_MPI_DECLARE(int, MPI_Comm_create_keyval,
                   (MPI_Comm_copy_attr_function* on_copy, MPI_Comm_delete_attr_function* on_delete, int* key,
                    void* state));
SENNIT_MPI_DECLARE(int, MPI_Comm_free_keyval, (int* key));
SENNIT_MPI_DECLARE(int, MPI_Comm_set_attr, (MPI_Comm handle, int key, void* value));
SENNIT_MPI_DECLARE(int, MPI_Comm_get_attr, (MPI_Comm handle, int key, void* address_of_value, int* found));
SENNIT_MPI_DECLARE(int, MPI_Comm_delete_attr, (MPI_Comm handle, int key));
SENNIT_MPI_DECLARE(int, MPI_Type_create_keyval,
                   (MPI_Type_copy_attr_function* on_copy, MPI_Type_delete_attr_function* on_delete, int* key,
                    void* state));
SENNIT_MPI_DECLARE(int, MPI_Type_free_keyval, (int* key));
SENNIT_MPI_DECLARE(int, MPI_Type_set_attr, (MPI_Datatype handle, int key, void* value));
SENNIT_MPI_DECLARE(int, MPI_Type_get_attr, (MPI_Datatype handle, int key, void* address_of_value, int* found));
SENNIT_MPI_DECLARE(int, MPI_Type_delete_attr, (MPI_Datatype handle, int key));
SENNIT_MPI_DECLARE(int, MPI_Win_create_keyval,
                   (MPI_Win_copy_attr_function* on_copy, MPI_Win_delete_attr_function* on_delete, int* key,
                    void* state));
SENNIT_MPI_DECLARE(int, MPI_Win_free_keyval, (int* key));
SENNIT_MPI_DECLARE(int, MPI_Win_set_attr, (MPI_Win handle, int key, void* value));
SENNIT_MPI_DECLARE(int, MPI_Win_get_attr, (MPI_Win handle, int key, void* address_of_value, int* found));
SENNIT_MPI_DECLARE(int, MPI_Win_delete_attr, (MPI_Win handle, int key));
SENNIT_MPI_DECLARE(int, MPI_Keyval_create,
                   (MPI_Copy_function* on_copy, MPI_Delete_function* on_delete, int* key, void* state));
SENNIT_MPI_DECLARE(int, MPI_Keyval_free, (int* key));
SENNIT_MPI_DECLARE(int, MPI_Attr_put, (MPI_Comm comm, int key, void* value));
SENNIT_MPI_DECLARE(int, MPI_Attr_get, (MPI_Comm comm, int key, void* address_of_value, int* found));
SENNIT_MPI_DECLARE(int, MPI_Attr_delete, (MPI_Comm comm, int key));

SENNIT_MPI_DECLARE(int, MPI_Dims_create, (int processes, int axes, int sizes[]));
SENNIT_MPI_DECLARE(int, MPI_Cart_create,
                   (MPI_Comm comm, int axes, const int sizes[], const int periodic[], int reorder, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Cart_map, (MPI_Comm comm, int axes, const int sizes[], const int* periodic, int* rank));
SENNIT_MPI_DECLARE(int, MPI_Cartdim_get, (MPI_Comm comm, int* axes));
SENNIT_MPI_DECLARE(int, MPI_Cart_get, (MPI_Comm comm, int room, int sizes[], int periodic[], int place[]));
SENNIT_MPI_DECLARE(int, MPI_Cart_rank, (MPI_Comm comm, const int place[], int* rank));
SENNIT_MPI_DECLARE(int, MPI_Cart_coords, (MPI_Comm comm, int rank, int room, int place[]));
SENNIT_MPI_DECLARE(int, MPI_Cart_shift, (MPI_Comm comm, int axis, int steps, int* from, int* to));

SENNIT_MPI_DECLARE(int, MPI_Topo_test, (MPI_Comm comm, int* kind));
SENNIT_MPI_DECLARE(int, MPI_Graph_create,
                   (MPI_Comm comm, int nodes, const int ends[], const int edges[], int reorder, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Graph_map, (MPI_Comm comm, int nodes, const int* ends, const int* edges, int* rank));
SENNIT_MPI_DECLARE(int, MPI_Graphdims_get, (MPI_Comm comm, int* nodes, int* edges));
SENNIT_MPI_DECLARE(int, MPI_Graph_get, (MPI_Comm comm, int node_room, int edge_room, int ends[], int edges[]));
SENNIT_MPI_DECLARE(int, MPI_Graph_neighbors_count, (MPI_Comm comm, int rank, int* count));
SENNIT_MPI_DECLARE(int, MPI_Graph_neighbors, (MPI_Comm comm, int rank, int room, int neighbors[]));
SENNIT_MPI_DECLARE(int, MPI_Dist_graph_create_adjacent,
                   (MPI_Comm comm, int in_degree, const int sources[], const int* source_weights, int out_degree,
                    const int destinations[], const int* destination_weights, MPI_Info info, int reorder,
                    MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Dist_graph_create,
                   (MPI_Comm comm, int count, const int sources[], const int degrees[], const int destinations[],
                    const int* weights, MPI_Info info, int reorder, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPI_Dist_graph_neighbors_count,
                   (MPI_Comm comm, int* in_degree, int* out_degree, int* weighted));
SENNIT_MPI_DECLARE(int, MPI_Dist_graph_neighbors,
                   (MPI_Comm comm, int in_room, int sources[], int* source_weights, int out_room, int destinations[],
                    int* destination_weights));

SENNIT_MPI_DECLARE(int, MPIX_Comm_revoke, (MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPIX_Comm_is_revoked, (MPI_Comm comm, int* flag));
SENNIT_MPI_DECLARE(int, MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm* made));
SENNIT_MPI_DECLARE(int, MPIX_Comm_ishrink, (MPI_Comm comm, MPI_Comm* made, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPIX_Comm_agree, (MPI_Comm comm, int* flag));
SENNIT_MPI_DECLARE(int, MPIX_Comm_iagree, (MPI_Comm comm, int* flag, MPI_Request* request));
SENNIT_MPI_DECLARE(int, MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group* made));
SENNIT_MPI_DECLARE(int, MPIX_Comm_ack_failed, (MPI_Comm comm, int count, int* acknowledged));
SENNIT_MPI_DECLARE(int, MPIX_Comm_failure_ack, (MPI_Comm comm));
SENNIT_MPI_DECLARE(int, MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group* made));
