// Peers that come and go, and spares that take the places of lost ranks.
#pragma once

#include <sennit/membership/membership.hpp>
#include <sennit/membership/replace.hpp>
#include <sennit/membership/spare.hpp>
