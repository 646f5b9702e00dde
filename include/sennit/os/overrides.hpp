// Sets options from the file that SENNIT_OPTIONS_FILE names, and then from the environment.
//
// The option shm.ring_bytes is the variable SENNIT_SHM_RING_BYTES. Communicators of different stacks, files, remote
// calls and launch() all read the same file and variables, each for its own options. So a name that a reader lacks is
// an error unless it could be that of another reader.
#pragma once

#include <sennit/base/option_list.hpp>

#include <string>
#include <string_view>

namespace sennit::detail {

class option_table : public option_list {
 public:
  using option_list::begin_group;
  using option_list::entries;

  // A communicator's table has the options outside all groups, and judges the names that no part would.
  enum class reader : bool { part, communicator };

  explicit option_table(reader who) noexcept : who_(who) {}

  // Sets one, and throws if there is no such option. `where` is the line of a file, if it comes from one.
  [[gnu::cold]] void assign(std::string_view name, std::string_view typed, std::string_view where = {});

  // It checks the range of what it sets.
  [[gnu::cold]] void apply_overrides();

  // The names that were left to other readers, each after a space.
  [[nodiscard]] const std::string& passed_over() const noexcept { return passed_over_; }

 private:
  [[nodiscard, gnu::cold]] bool may_pass_over(std::string_view name, bool in_file);
  [[gnu::cold]] void offer(std::string_view name, std::string_view typed, std::string_view where);
  [[gnu::cold]] void apply_file(const std::string& path);

  reader who_;
  std::string passed_over_;
};

// For the options of a part that is made apart from a communicator.
template <described_options Options>
[[nodiscard, gnu::cold]] Options overridden(std::string_view group, Options given) {
  option_table table(option_table::reader::part);
  table.begin_group(group);
  given.describe(table);
  table.apply_overrides();
  return given;
}

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/base/spelling.hpp>
#include <sennit/os/text_file.hpp>

#include <unistd.h>

SENNIT_COLD_BEGIN
namespace sennit::detail {

inline constexpr std::string_view variable_prefix = "SENNIT_";

// The variables that are no options: they place a process in its job, or must not be shown in a report.
inline constexpr const char* plain_variables[] = {
    "LOCAL_RANKS",  "RANK",      "SIZE",           "ROOT",         "SECRET",   "JOIN_TIMEOUT", "IGNORE_LAUNCHER",
    "PMIX_LIBRARY", "INTERFACE", "SERVICE_SECRET", "OPTIONS_FILE", "MPI_ULFM", "MPI_APPNUM"};

[[nodiscard, gnu::cold]] inline bool is_variable(std::string_view name) noexcept {
  return is_one_of(name.substr(0, variable_prefix.size()), "sennit_");
}

// "SHM_RING_BYTES", from the option's name or its variable's.
[[nodiscard, gnu::cold]] inline std::string option_key(std::string_view name) {
  return spelled_as_variable(name.substr(is_variable(name) ? variable_prefix.size() : 0));
}

[[gnu::noinline]] SENNIT_DECL void option_table::assign(std::string_view name, std::string_view typed,
                                                        std::string_view where) {
  const std::string wanted = option_key(name);
  const std::string lead = text({where, where.empty() ? "" : ": "});
  bool found = false;
  for (named_option& each : entries()) {
    if (each.name.size() != wanted.size() || spelled_as_variable(each.name) != wanted) continue;
    each.set(text({lead, name}), typed);
    each.source = text({where.empty() ? name : where});
    found = true;
  }
  if (found) return;
  nearest_name nearest(wanted);
  for (const named_option& each : entries()) nearest.consider(each.name);
  const std::string_view nearest_option = nearest.name();
  for (const char* each : plain_variables) nearest.consider(each);
  if (nearest.is_exact() && !where.empty())
    fail(errc::invalid_argument, {lead, "only the environment can set ", variable_prefix, wanted});
  fail(errc::invalid_argument,
       {lead, "there is no option ", name, ". The nearest is ",
        is_variable(name) ? text({variable_prefix, spelled_as_variable(nearest.name())}) : text({nearest_option})});
}

[[gnu::noinline]] SENNIT_DECL bool option_table::may_pass_over(std::string_view name, bool in_file) {
  const std::string wanted = option_key(name);
  const std::string_view first_word = std::string_view(wanted).substr(0, wanted.find('_'));
  bool begins_alike = false;
  for (const named_option& each : entries()) {
    const std::string spelled = spelled_as_variable(each.name);
    if (spelled == wanted) return false;
    begins_alike = begins_alike || std::string_view(spelled).substr(0, spelled.find('_')) == first_word;
  }
  if (who_ == reader::part) {
    for (const named_option& each : entries()) {
      if (edit_distance(spelled_as_variable(each.name), wanted) == 1) return false;
    }
    return !begins_alike;
  }
  if (is_one_of(first_word, "file|rpc|launch")) return true;
  if (begins_alike || (in_file && !is_variable(name) && name.find('.') == std::string_view::npos)) return false;
  nearest_name nearest(wanted);
  for (const named_option& each : entries()) nearest.consider(each.name);
  for (const char* each : plain_variables) nearest.consider(each);
  return !nearest.is_close() && !nearest.is_exact();
}

[[gnu::noinline]] SENNIT_DECL void option_table::offer(std::string_view name, std::string_view typed,
                                                       std::string_view where) {
  for (const char* each : plain_variables) {
    if (where.empty() && name == text({variable_prefix, each})) return;
  }
  may_pass_over(name, !where.empty()) ? detail::append(passed_over_, {" ", name}) : assign(name, typed, where);
}

// What follows the equals sign, without its quotes or a comment.
[[nodiscard, gnu::cold]] inline std::string_view value_in_line(std::string_view rest, std::string_view where) {
  const std::string_view typed = trimmed(rest);
  if (!typed.starts_with('"') && !typed.starts_with('\'')) return trimmed(rest.substr(0, rest.find('#')));
  const std::size_t end = typed.find(typed.front(), 1);
  const std::string_view after = end != std::string_view::npos ? trimmed(typed.substr(end + 1)) : typed;
  if (!after.empty() && !after.starts_with('#')) {
    fail(errc::invalid_argument, {where, ": the quotes do not enclose the whole of ", typed});
  }
  return typed.substr(1, end - 1);
}

[[gnu::noinline]] SENNIT_DECL void option_table::apply_file(const std::string& path) {
  const std::string whole = read_text_file("SENNIT_OPTIONS_FILE", path, 1 << 20);
  std::string_view rest = whole;
  std::string_view section;
  for (int number = 1; !rest.empty(); ++number) {
    const std::size_t end = rest.find_first_of("\r\n");
    const bool ends_in_pair = end != std::string_view::npos && rest.substr(end, 2) == "\r\n";
    std::string_view line = trimmed(next_word(rest, ends_in_pair ? "\n" : "\r\n"));
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    const std::string where = text({path, ", line ", number});
    const std::string_view bare = trimmed(line.substr(0, line.find('#')));
    if (bare.starts_with('[') && bare.ends_with(']')) {
      section = trimmed(bare.substr(1, bare.size() - 2));
      continue;
    }
    if (bare.find('=') == std::string_view::npos || bare.starts_with('=')) {
      fail(errc::invalid_argument, {where, ": \"", line, "\" is not NAME = VALUE"});
    }
    if (line.starts_with("export ")) line.remove_prefix(line.find(' '));
    const std::string_view name = trimmed(next_word(line, "="));
    const bool whole_name = section.empty() || is_variable(name) || name.find('.') != std::string_view::npos;
    offer(whole_name ? text({name}) : text({section, ".", name}), value_in_line(line, where), where);
  }
}

[[gnu::noinline]] SENNIT_DECL void option_table::apply_overrides() {
  if (const std::string_view path = setting("SENNIT_OPTIONS_FILE"); !path.empty()) apply_file(text({path}));
  for (char* const* each = ::environ; each != nullptr && *each != nullptr; ++each) {
    if (**each != 'S' && **each != 's') continue;
    std::string_view rest = *each;
    const std::string_view name = next_word(rest, "=");
    if (is_variable(name) && !trimmed(rest).empty()) offer(name, trimmed(rest), {});
  }
  for (const named_option& each : entries()) {
    if (!each.source.empty()) each.check();
  }
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
