// The completion queue and the event queue of the strict provider.
#include "objects.hpp"

#include <sys/epoll.h>
#include <unistd.h>

namespace strict_efa {
namespace {

ssize_t read_queue(fid_cq* handle, void* room, std::size_t count) {
  auto& queue = as<completion_queue>(handle);
  if (queue.source != nullptr) progress(*queue.source);
  std::size_t given = 0;
  for (; given < count && !queue.entries.empty() && queue.entries.front().err == 0; queue.entries.pop_front()) {
    const fi_cq_err_entry& entry = queue.entries.front();
    static_cast<fi_cq_msg_entry*>(room)[given++] = {entry.op_context, entry.flags, entry.len};
  }
  if (given != 0) return static_cast<ssize_t>(given);
  return queue.entries.empty() ? -FI_EAGAIN : -FI_EAVAIL;
}

ssize_t read_error(fid_cq* handle, fi_cq_err_entry* out, std::uint64_t /*flags*/) {
  auto& queue = as<completion_queue>(handle);
  require(out->err_data_size == 0 || out->err_data != nullptr, "an error entry is zeroed before it is read");
  if (queue.entries.empty() || queue.entries.front().err == 0) return -FI_EAGAIN;
  *out = queue.entries.front();
  queue.entries.pop_front();
  return 1;
}

}  // namespace

int open_queue(fid_domain* handle, fi_cq_attr* wanted, fid_cq** out, void* /*context*/) {
  const bool sleeps = wanted->wait_obj == FI_WAIT_FD && !as<domain>(handle).has_shm;
  if ((wanted->wait_obj != FI_WAIT_NONE && !sleeps) || wanted->format != FI_CQ_FORMAT_MSG) return -FI_ENOSYS;
  auto* made = new completion_queue{
      .parent = &as<domain>(handle), .size = wanted->size, .wait_fd = sleeps ? ::epoll_create1(EPOLL_CLOEXEC) : -1};
  made->handle = {{FI_CLASS_CQ, nullptr, table_of<fi_ops>([](fi_ops& calls) {
                     calls.close = [](fid* queue) {
                       require(as<completion_queue>(queue).source == nullptr, "an endpoint closes before its queue");
                       if (as<completion_queue>(queue).wait_fd >= 0) ::close(as<completion_queue>(queue).wait_fd);
                       return close_child<completion_queue>(queue);
                     };
                     calls.control = [](fid* queue, int command, void* value) {
                       if (command != FI_GETWAIT || as<completion_queue>(queue).wait_fd < 0) return -FI_ENODATA;
                       *static_cast<int*>(value) = as<completion_queue>(queue).wait_fd;
                       return 0;
                     };
                   })},
                  table_of<fi_ops_cq>([](fi_ops_cq& calls) {
                    calls.read = read_queue;
                    calls.readerr = read_error;
                  })};
  ++made->parent->children;
  *out = &made->handle;
  return 0;
}

int try_wait(fid_fabric* /*handle*/, fid** queues, int count) {
  require(count == 1 && as<completion_queue>(*queues).wait_fd >= 0, "only a queue with a descriptor is slept on");
  const auto& queue = as<completion_queue>(*queues);
  return queue.entries.empty() && (queue.source == nullptr || queue.source->announced.empty()) ? 0 : -FI_EAGAIN;
}

int open_events(fid_fabric* handle, fi_eq_attr* /*wanted*/, fid_eq** out, void* /*context*/) {
  auto* made = new event_queue{.parent = &as<fabric>(handle)};
  made->handle = {
      {FI_CLASS_EQ, nullptr, table_of<fi_ops>([](fi_ops& calls) { calls.close = close_child<event_queue>; })},
      table_of<fi_ops_eq>([](fi_ops_eq& calls) {
        calls.readerr = [](fid_eq* queue, fi_eq_err_entry* entry, std::uint64_t) -> ssize_t {
          std::deque<int>& errors = as<event_queue>(queue).errors;
          if (errors.empty()) return -FI_EAGAIN;
          entry->err = errors.front();
          errors.pop_front();
          return sizeof *entry;
        };
      })};
  ++made->parent->children;
  *out = &made->handle;
  return 0;
}

void raise_event(endpoint& self, int error) {
  if (!self.parent->kind->fabric.starts_with("efa")) return;
  require(self.events != nullptr, "an error of no operation needs an event queue");
  self.events->errors.push_back(error);
}

}  // namespace strict_efa
