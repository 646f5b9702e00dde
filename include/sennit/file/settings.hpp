// A file's options once the options file and the environment have had their say, which is when it opens.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/file/options.hpp>
#include <sennit/os/overrides.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

class file_settings : public file_options {
 public:
  [[gnu::cold, gnu::noinline]] explicit file_settings(const file_options& given) : file_options(given) {
    option_table table(option_table::reader::part);
    table.begin_group("file");
    describe(table);
    outside_.describe(table);
    table.apply_overrides();
    for (const named_option& each : table.entries()) {
      if (each.source.empty()) continue;
      has_aggregators_ = has_aggregators_ || each.field == &outside_.aggregators;
      has_stripe_bytes_ = has_stripe_bytes_ || each.field == &outside_.stripe_bytes;
      has_exchange_ = has_exchange_ || each.field == &outside_.exchange;
    }
  }

  // Those of one collective call.
  [[nodiscard]] collective_file_options over(const collective_file_options& given) const noexcept {
    return {has_aggregators_ ? outside_.aggregators : given.aggregators,
            has_stripe_bytes_ ? outside_.stripe_bytes : given.stripe_bytes,
            has_exchange_ ? outside_.exchange : given.exchange};
  }

 private:
  collective_file_options outside_;
  bool has_aggregators_ = false;
  bool has_stripe_bytes_ = false;
  bool has_exchange_ = false;
};

}  // namespace sennit::detail
SENNIT_COLD_END
