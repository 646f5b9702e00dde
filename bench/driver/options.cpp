// The options that --set can change: the library's own table of them.
#include <sennit/base/spelling.hpp>
#include <sennit/engine/lifecycle/configure.hpp>
#include <sennit/file/options.hpp>
#include <sennit/rpc/procedure.hpp>

#include <cstdlib>
#include <stdexcept>

#include "driver/cases.hpp"

namespace bench {
namespace {

// The options of files and calls reach them through the environment, so here they are only checked.
class every_option : public sennit::detail::option_table {
 public:
  explicit every_option(sennit::options& all) : option_table(reader::communicator) {
    sennit::detail::describe_options(all, *this);
    begin_group("file");
    file_.describe(*this);
    collective_file_.describe(*this);
    begin_group("rpc");
    calls_.describe(*this);
  }

 private:
  sennit::file_options file_;
  sennit::collective_file_options collective_file_;
  sennit::rpc_options calls_;
};

}  // namespace

std::vector<std::string> option_names() {
  std::vector<std::string> names;
  sennit::options any;
  every_option table(any);
  for (const auto& each : table.entries()) names.push_back(each.name);
  return names;
}

sennit::options options_from_outside() {
  sennit::options all;
  every_option(all).apply_overrides();
  return all;
}

option_value change_option(sennit::options& options, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) {
    throw std::invalid_argument("--set \"" + assignment +
                                "\" is not NAME=VALUE with one of these names: " + joined(option_names()));
  }
  const std::string value(sennit::detail::trimmed(std::string_view(assignment).substr(equals + 1)));
  every_option table(options);
  table.assign(sennit::detail::trimmed(std::string_view(assignment).substr(0, equals)), value, "--set");
  return {std::ranges::find(table.entries(), "--set", &sennit::detail::named_option::source)->name, value};
}

option_value option_in(sennit::options options, const std::string& name) {
  every_option table(options);
  return {name, std::ranges::find(table.entries(), name, &sennit::detail::named_option::name)->value()};
}

void export_option(const option_value& one) {
  setenv(("SENNIT_" + sennit::detail::spelled_as_variable(one.name)).c_str(), one.value.c_str(), 1);
}

}  // namespace bench
