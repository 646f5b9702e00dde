// Remote procedure calls. Needs only the standard library and Linux.
#pragma once

#include <sennit/rpc/rpc.hpp>
