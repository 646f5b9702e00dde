// The numbers of the scif transport.
#pragma once

namespace sennit {

struct scif_options {};

}  // namespace sennit
