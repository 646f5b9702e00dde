// PMIx, for Open MPI's mpirun and `srun --mpi=pmix`. libpmix is loaded on demand and never unloaded: it has threads.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/pmix_abi.hpp>
#include <sennit/bootstrap/store_exchange.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/socket_wait.hpp>
#include <sennit/os/system_error.hpp>

#include <dlfcn.h>
#include <sys/eventfd.h>

#include <cstdlib>

SENNIT_COLD_BEGIN
namespace sennit::detail {

class pmix_exchange final : public store_exchange {
 public:
  // Global symbols, because libpmix's plug-ins may count on finding them.
  [[gnu::cold]] pmix_exchange(const char* library, instant deadline)
      : library_(::dlopen(library, RTLD_LAZY | RTLD_GLOBAL)) {
    if (library_ == nullptr) fail_to_load();
    check(find<pmix::init_function>("PMIx_Init")(&self_, nullptr, 0), "cannot reach the launcher");
    pmix::value* size = get(pmix::every_rank, pmix::job_size_key, pmix::uint32_type);
    take_place(static_cast<int>(self_.rank), static_cast<int>(size->data.uint32));
    std::free(size);
    fence(deadline);
  }

  [[gnu::cold]] ~pmix_exchange() override { leave(); }

 private:
  [[gnu::cold]] void publish(const std::string& key, std::string_view bytes) override {
    pmix::value value{pmix::bytes_type, {.object = {&bytes.front(), bytes.size()}}};
    check(find<pmix::put_function>("PMIx_Put")(pmix::global_scope, key.c_str(), &value), "cannot publish");
    check(find<pmix::commit_function>("PMIx_Commit")(), "cannot commit");
  }

  [[gnu::cold]] void fetch(const std::string& key, int rank, std::string& bytes) override {
    pmix::value* value = get(static_cast<std::uint32_t>(rank), key.c_str(), pmix::bytes_type);
    bytes.append(value->data.object.bytes, value->data.object.size);
    std::free(const_cast<char*>(value->data.object.bytes));
    std::free(value);
  }

  // The non-blocking form, because not every server honours a timeout. libpmix's thread posts the status to an eventfd.
  [[gnu::cold]] void fence(instant deadline) override {
    descriptor done(::eventfd(0, EFD_CLOEXEC));
    if (!done) fail_system("PMIx: cannot create an event descriptor");
    void* context = reinterpret_cast<void*>(static_cast<std::intptr_t>(done.get()));
    int status = find<pmix::fence_function>("PMIx_Fence_nb")(nullptr, 0, &pmix::collect_data, 1, post_status, context);
    if (status == pmix::finished_at_once) return;
    if (status == pmix::success) {
      eventfd_t posted = 0;
      if (!await_ready(done.get(), POLLIN, deadline) || ::eventfd_read(done.get(), &posted) != 0) {
        done.release();  // the callback may yet write to it
        fail_late({"PMIx: the launcher or another rank has not answered"});
      }
      status = static_cast<int>(posted);
    }
    check(status, "a rank or the launcher has gone", errc::peer_lost);
  }

  // The high bit is set because an eventfd ignores zero.
  static void post_status(int status, void* context) noexcept {
    ::eventfd_write(static_cast<int>(reinterpret_cast<std::intptr_t>(context)),
                    eventfd_t{1} << 32 | static_cast<std::uint32_t>(status));
  }

  [[gnu::cold]] void finalize() override { find<pmix::finalize_function>("PMIx_Finalize")(nullptr, 0); }

  // The caller frees it.
  [[gnu::cold, gnu::noinline]] pmix::value* get(std::uint32_t rank, const char* key, std::uint16_t type) const {
    const pmix::process owner{self_.space, rank};
    pmix::value* value = nullptr;
    check(find<pmix::get_function>("PMIx_Get")(&owner, key, nullptr, 0, &value), text({"cannot get ", key}));
    if (value == nullptr || value->type != type) fail(errc::io_error, {"PMIx: ", key, " has the wrong type"});
    return value;
  }

  [[gnu::cold, gnu::noinline]] void check(int status, phrase what, errc code = errc::io_error) const {
    if (status == pmix::success) return;
    fail(code, {"PMIx: ", what, ": ", find<pmix::describe_function>("PMIx_Error_string")(status)});
  }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = ::dlsym(library_, name);
    if (symbol == nullptr) fail_to_load();
    return reinterpret_cast<Function*>(symbol);
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void fail_to_load() {
    const char* cause = ::dlerror();
    fail(errc::unsupported, {"PMIx: the launcher needs libpmix, which cannot be loaded: ",
                             cause != nullptr ? cause : "", ". Install it, or give its path in SENNIT_PMIX_LIBRARY."});
  }

  void* library_;
  pmix::process self_{};
};

}  // namespace sennit::detail
SENNIT_COLD_END
