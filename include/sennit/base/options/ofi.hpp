// The numbers of the ofi transport.
#pragma once

namespace sennit {

struct ofi_options {};

}  // namespace sennit
