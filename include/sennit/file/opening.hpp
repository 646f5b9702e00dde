// Opens one file on every rank, and makes sure that it is one before anything in it is lost.
//
// Ranks of one host compare inodes. Where those cannot decide, rank 0 appends random bytes for the others to find, and
// cuts them off again. A network file system shows what another host has written only to an open that follows it, so
// the others open the file afresh after each change.
#pragma once

#include <sennit/file/collective_transfer.hpp>
#include <sennit/file/file.hpp>
#include <sennit/file/identity.hpp>
#include <sennit/file/team.hpp>
#include <sennit/os/host.hpp>
#include <sennit/os/random.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace sennit::detail {

template <class File>
class collective_open {
 public:
  collective_open(const any_communicator& comm, const std::string& path, open_mode mode)
      : team_(comm, "open_all", path), path_(path), mode_(mode), leads_(comm.rank() == 0) {}

  template <class Backend>
  [[nodiscard]] File run(const file_options& options, Backend& backend) {
    const auto open = [&](open_mode how) {
      team_.attempt([&] { file_.emplace(file_internals::open_intact<File>(path_, how, options, std::move(backend))); });
    };
    team_.agree({.settings = static_cast<std::uint64_t>(mode_)});  // nothing changes while a rank may still be using it
    if (leads_) open(mode_);
    if (mode_ == open_mode::create) team_.agree({});
    if (!leads_) open(mode_ == open_mode::create ? open_mode::update : mode_);
    const file_identity mine = file_ ? file_internals::identity(team_.comm(), *file_) : file_identity{};
    const file_tally all = team_.agree({.file = mine});
    const bool in_doubt = all.undecided != 0 && all.file.special == 0;
    const bool probes = in_doubt && mode_ != open_mode::read;
    if (in_doubt && mode_ != open_mode::create) compare_contents(mine);
    if (probes) probe();
    if (mode_ == open_mode::create) on_rank_0([&] { file_internals::reopen(*file_, true); });
    if (probes) on_other_ranks([&] { file_internals::reopen(*file_, false); });
    return std::move(*file_);
  }

 private:
  template <class Work>
  void on_rank_0(Work work) {
    if (leads_) team_.attempt(work);
    team_.agree({});
  }
  template <class Work>
  void on_other_ranks(Work work) {
    if (!leads_) team_.attempt(work);
    team_.agree({});
  }

  void require_same(bool same) {
    if (!same) fail(errc::mismatch, {"rank ", team_.comm().rank(), another_file});
  }

  // All that can be done for a file that is only read. It also keeps probe() from cutting at a stale size.
  void compare_contents(const file_identity& own) {
    std::uint64_t digest = 0;
    team_.attempt([&] {
      const std::uint64_t size = file_->size();
      std::string ends(std::min<std::uint64_t>(size, 4 * kib), '\0');
      file_->read_at(ends, 0);
      digest = fnv_hash(ends);
      file_->read_at(ends, size - ends.size());
      digest = fnv_hash(text({digest, " ", size, " ", own.modified, " ", ends}));
    });
    const std::uint64_t first = team_.agree({.token = digest}).token;
    on_other_ranks([&] { require_same(digest == first); });
  }

  void probe() {
    file_tally mine;
    if (leads_) team_.attempt([&] { mine.token_offset = file_->size(); });
    team_.agree({});
    try {
      if (leads_) {
        team_.attempt([&] {
          mine.token = random_word();
          file_->write_at(mine.token, mine.token_offset);
          file_->sync();
        });
      }
      const file_tally first = team_.agree(mine);
      on_other_ranks([&] {
        std::uint64_t found = ~first.token;
        file_internals::reopen(*file_, false);
        file_->read_at(found, first.token_offset);
        require_same(found == first.token);
      });
    } catch (...) {
      if (leads_) team_.attempt([&] { file_->resize(mine.token_offset); });
      throw;
    }
    on_rank_0([&] { file_->resize(mine.token_offset); });
  }

  file_team team_;
  std::string path_;
  open_mode mode_;
  bool leads_;
  std::optional<File> file_;
};

}  // namespace sennit::detail
