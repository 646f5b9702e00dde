// The workloads of remote calls on UCX's active messages: one for the call, and one on its reply endpoint.
#include <ucp/api/ucp.h>

#include <sched.h>

#include <sennit/bootstrap/job.hpp>

#include <stdexcept>
#include <string>
#include <vector>

#include "calls/entries.hpp"
#include "calls/workloads.hpp"

namespace bench::calls {
namespace {

void check(ucs_status_t status) {
  if (status != UCS_OK) throw std::runtime_error(std::string("UCX: ") + ucs_status_string(status));
}

// It polls while it has a CPU to itself. In a crowd it yields whenever nothing has moved.
class ucx_service {
 public:
  ucx_service(trial& run, int server, const char* transports) : crowded_(server == 0), landing_(run.size()) {
    ucp_config_t* config = nullptr;
    check(ucp_config_read(nullptr, nullptr, &config));
    check(ucp_config_modify(config, "TLS", transports));
    if (transports == std::string_view("tcp")) check(ucp_config_modify(config, "NET_DEVICES", "lo"));
    ucp_params_t features{};
    features.field_mask = UCP_PARAM_FIELD_FEATURES;
    features.features = UCP_FEATURE_AM;
    check(ucp_init(&features, config, &context_));
    ucp_config_release(config);
    ucp_worker_params_t single{};
    single.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    single.thread_mode = UCS_THREAD_MODE_SINGLE;
    check(ucp_worker_create(context_, &single, &worker_));
    listen(call_id, on_call);
    listen(reply_id, on_reply);

    ucp_address_t* own = nullptr;
    std::size_t length = 0;
    check(ucp_worker_get_address(worker_, &own, &length));
    const std::string address =
        run.job().all_gather({reinterpret_cast<const char*>(own), length})[static_cast<std::size_t>(server)];
    ucp_worker_release_address(worker_, own);
    ucp_ep_params_t to{};
    to.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    to.address = reinterpret_cast<const ucp_address_t*>(address.data());
    if (run.rank() != server) check(ucp_ep_create(worker_, &to, &server_));
    run.progress = [this] { ucp_worker_progress(worker_); };
  }
  ucx_service(const ucx_service&) = delete;
  ucx_service& operator=(const ucx_service&) = delete;
  ~ucx_service() {
    ucp_worker_destroy(worker_);
    ucp_cleanup(context_);
  }

  [[nodiscard]] std::uint64_t served() const noexcept { return served_; }
  void serve_until(auto done) {
    while (!done()) {
      if (ucp_worker_progress(worker_) == 0 && crowded_) sched_yield();
    }
  }

  std::uint64_t call(std::uint64_t word) { return start(0, word), finish(0); }
  std::uint64_t call_with(bytes data) { return send_call(0, data), finish(0); }
  void start(std::size_t slot, std::uint64_t word) {
    slots_[slot].word = word;
    send_call(slot, std::as_writable_bytes(std::span(&slots_[slot].word, 1)));
  }
  std::uint64_t finish(std::size_t slot) {
    serve_until([&] { return slots_[slot].done; });
    return slots_[slot].word;
  }

 private:
  static constexpr unsigned call_id = 0, reply_id = 1;

  struct message {
    std::uint64_t slot;  // the header
    std::uint64_t word;
    bool done;
  };

  void listen(unsigned id, ucp_am_recv_callback_t callback) {
    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.id = id;
    handler.cb = callback;
    handler.arg = this;
    check(ucp_worker_set_am_recv_handler(worker_, &handler));
  }

  static void release(ucs_status_ptr_t request) {
    if (UCS_PTR_IS_ERR(request)) check(UCS_PTR_STATUS(request));
    if (request != nullptr) ucp_request_free(request);
  }

  void send_call(std::size_t slot, bytes data) {
    slots_[slot].slot = slot;
    slots_[slot].done = false;
    ucp_request_param_t how{};
    how.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    how.flags = UCP_AM_SEND_FLAG_REPLY;
    release(ucp_am_send_nbx(server_, call_id, &slots_[slot].slot, 8, data.data(), data.size(), &how));
  }

  // No more replies are ever unsent than there are slots.
  void reply(ucp_ep_h to, std::uint64_t slot, const void* argument) {
    message& kept = slots_[served_++ % slots_.size()];
    kept = {slot, first_word(argument) + 1, false};
    const ucp_request_param_t how{};
    release(ucp_am_send_nbx(to, reply_id, &kept.slot, 8, &kept.word, 8, &how));
  }

  static ucs_status_t on_call(void* own, const void* header, std::size_t, void* data, std::size_t length,
                              const ucp_am_recv_param_t* about) {
    auto& self = *static_cast<ucx_service*>(own);
    if ((about->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0)
      return self.reply(about->reply_ep, first_word(header), data), UCS_OK;
    // Only call_with() is that long, and it has one call in flight.
    self.client_ = about->reply_ep;
    ucp_request_param_t how{};
    how.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    how.user_data = own;
    how.cb.recv_am = [](void* request, ucs_status_t, std::size_t, void* user_data) {
      auto& server = *static_cast<ucx_service*>(user_data);
      server.reply(server.client_, 0, server.landing_.data());
      ucp_request_free(request);
    };
    ucp_am_recv_data_nbx(self.worker_, data, self.landing_.data(), length, &how);
    return UCS_INPROGRESS;
  }

  static ucs_status_t on_reply(void* own, const void* header, std::size_t, void* data, std::size_t,
                               const ucp_am_recv_param_t*) {
    message& call = static_cast<ucx_service*>(own)->slots_[first_word(header)];
    call.word = first_word(data);
    call.done = true;
    return UCS_OK;
  }

  bool crowded_;
  ucp_context_h context_ = nullptr;
  ucp_worker_h worker_ = nullptr;
  ucp_ep_h server_ = nullptr;
  ucp_ep_h client_ = nullptr;
  std::uint64_t served_ = 0;
  std::vector<std::byte> landing_;
  std::array<message, most_in_flight> slots_{};
};

const enlist on_shm{entries({.column = "ucx-am-shm", .stack = "shm", .baseline = true, .run = [](trial& run) {
                               run_workload<ucx_service>(run, "sm");
                             }})};
const enlist on_tcp{
    entries({.column = "ucx-am-tcp", .stack = "tcp", .baseline = true, .local_only = true, .run = [](trial& run) {
               run_workload<ucx_service>(run, "tcp");
             }})};

}  // namespace
}  // namespace bench::calls
