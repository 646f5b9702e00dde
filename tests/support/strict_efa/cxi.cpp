// A plug-in holds one provider, so the strict provider's other name needs a second.
#include "strict_efa.hpp"

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() { return strict_efa::as_cxi(); }
