// Arguments, results and messages that are not plain data. Needs cereal.
#pragma once

#include <sennit/serialize/serialized.hpp>
