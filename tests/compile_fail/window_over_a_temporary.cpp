// expect: a window or region over a temporary would dangle
#include <sennit/sennit.hpp>

#include <vector>

void open(sennit::any_communicator& comm) { const sennit::window win{comm, std::vector<int>(8)}; }
