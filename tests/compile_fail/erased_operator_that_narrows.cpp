// expect: this operator narrows the data's elements
#include <sennit/sennit.hpp>

#include <functional>

sennit::any_operator misuse(std::plus<int>& op) { return sennit::any_operator::of<float>(op); }
