// The set-up half of the strict provider: what fi_getinfo offers, and the life of each object.
#include "objects.hpp"

#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>
#include <string_view>

namespace strict_efa {
namespace {

constexpr int device_keys = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

// In the order of fi_getinfo, which puts the bare device first.
constexpr std::array<personality, 4> personalities{{
    {"efa-direct", FI_CONTEXT2, device_keys | FI_MR_LOCAL, 8928, 32, 2},
    {"efa", 0, device_keys, SIZE_MAX, most_inject_bytes, most_entries},
    {"bound-memory", FI_CONTEXT, FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_LOCAL, SIZE_MAX, 0, 1},
    {"cxi", 0, FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY, SIZE_MAX, 192, 1},
}};

int close_registration(fid* handle) {
  auto& memory = as<registration>(handle);
  require(memory.users == 0, "a region stays open while a send or receive uses it");
  if (memory.bound != nullptr) --memory.bound->bound_memory;
  const domain& owner = *memory.parent;
  if (owner.kind->fabric != "cxi" || (owner.match_events && !owner.caches_keys)) {
    owner.window->keys[memory.entry.value % most_keys] = {};
  }
  // No write lands after a device has closed the region. A writer that died never clears its flag, hence the bound.
  for (std::atomic<std::uint8_t>& writing : memory.parent->window->writing) {
    for (int naps = 0; writing.fetch_or(0) != 0; ::usleep(100)) {
      if (++naps == 10'000) writing.store(0);
    }
  }
  memory.parent->registrations.erase(&memory);
  return close_child<registration>(handle);
}

void enable(registration& memory) {
  memory.enabled = true;
  memory.handle.key = memory.entry.value;
  memory.parent->window->keys[memory.entry.value % most_keys] = memory.entry;
}

int register_memory(fid* handle, const fi_mr_attr* wanted, std::uint64_t /*flags*/, fid_mr** out) {
  auto& parent = as<domain>(handle);
  require(wanted->iov_count == 1 && wanted->mr_iov->iov_len != 0, "a region is one range that is not empty");
  if (shared_state().refuse_registration || parent.registrations.size() >= most_keys / 2) return -FI_ENOMEM;
  std::uint64_t key = wanted->requested_key;
  const auto taken = [&] { return parent.window->keys[key % most_keys].bytes != 0; };
  if ((parent.memory_mode & FI_MR_PROV_KEY) != 0) {
    for (key = random_word() >> 32; taken();) ++key;
  }
  require(key <= UINT32_MAX, "a requested key fits mr_key_size");
  if (taken()) return -FI_ENOKEY;
  const auto start = reinterpret_cast<std::uintptr_t>(wanted->mr_iov->iov_base);
  const std::uint64_t origin = (parent.memory_mode & FI_MR_VIRT_ADDR) != 0 ? start : 0;
  const bool on_device = wanted->iface != FI_HMEM_SYSTEM;
  require(!on_device || parent.has_hmem, "device memory is registered only where FI_HMEM was granted");
  if (on_device) ++shared_state().device_registrations;
  const std::uint64_t distance = on_device ? shared_state().device_distance.load() : 0;
  auto* made = new registration{.parent = &parent,
                                .entry = {key, start + distance, origin, wanted->mr_iov->iov_len, wanted->access},
                                .distance = distance};
  made->handle = {{FI_CLASS_MR, nullptr, table_of<fi_ops>([](fi_ops& calls) {
                     calls.close = close_registration;
                     calls.bind = [](fid* memory, fid* to, std::uint64_t) {
                       as<registration>(memory).bound = &as<endpoint>(to);
                       ++as<endpoint>(to).bound_memory;
                       return 0;
                     };
                     calls.control = [](fid* memory, int command, void*) {
                       require(command == FI_ENABLE && as<registration>(memory).bound != nullptr,
                               "a region is bound before it is enabled");
                       enable(as<registration>(memory));
                       return 0;
                     };
                   })},
                  made,
                  FI_KEY_NOTAVAIL};
  if ((parent.memory_mode & FI_MR_ENDPOINT) == 0) enable(*made);
  parent.registrations.insert(made);
  ++parent.children;
  ++shared_state().registrations;
  *out = &made->handle;
  return 0;
}

int insert_address(fid_av* handle, const void* name, std::size_t count, fi_addr_t* out, std::uint64_t, void*) {
  auto& table = as<address_vector>(handle);
  require(count == 1, "addresses are inserted one at a time");
  if (table.entries.size() == most_peers) return -FI_ENOSPC;
  *out = table.entries.size();
  std::memcpy(&table.entries.emplace_back().name, name, sizeof(address));
  table.parent->window->known[*out] = table.entries.back().name.life;
  return 1;
}

int open_addresses(fid_domain* handle, fi_av_attr* wanted, fid_av** out, void* /*context*/) {
  require(wanted->rx_ctx_bits == 0, "there are no named receive contexts");
  auto* made = new address_vector{.parent = &as<domain>(handle)};
  made->handle = {{FI_CLASS_AV, nullptr, table_of<fi_ops>([](fi_ops& calls) {
                     calls.close = [](fid* table) {
                       for (const auto& entry : as<address_vector>(table).entries) {
                         if (entry.socket >= 0) ::close(entry.socket);
                       }
                       return close_child<address_vector>(table);
                     };
                   })},
                  table_of<fi_ops_av>([](fi_ops_av& calls) { calls.insert = insert_address; })};
  ++made->parent->children;
  *out = &made->handle;
  return 0;
}

int close_endpoint(fid* handle) {
  auto& self = as<endpoint>(handle);
  self.parent->window->life = 0;
  abandon_work(self);
  self.sends.clear();
  self.receives.clear();
  if (self.bound_memory != 0) return -FI_EBUSY;
  if (self.queue != nullptr) self.queue->source = nullptr;
  ::close(self.socket);
  return close_child<endpoint>(handle);
}

int bind_endpoint(fid* handle, fid* to, std::uint64_t /*flags*/) {
  auto& self = as<endpoint>(handle);
  require(!self.enabled, "an endpoint is bound before it is enabled");
  if (to->fclass == FI_CLASS_AV) {
    self.peers = &as<address_vector>(to);
  } else if (to->fclass == FI_CLASS_EQ) {
    self.events = &as<event_queue>(to);
  } else {
    self.queue = &as<completion_queue>(to);
    self.queue->source = &self;
    epoll_event readable{.events = EPOLLIN, .data = {}};
    if (self.queue->wait_fd >= 0) ::epoll_ctl(self.queue->wait_fd, EPOLL_CTL_ADD, self.socket, &readable);
  }
  return 0;
}

int get_option(fid* handle, int /*level*/, int name, void* value, std::size_t* /*length*/) {
  constexpr int max_message = 12;  // FI_OPT_MAX_MSG_SIZE and FI_OPT_MAX_RMA_SIZE, which older headers lack
  constexpr int max_rma = 14;
  constexpr int emulated_read = -(0xefa << 16) + 1;
  if (name == emulated_read || name == emulated_read + 1) {
    const bool emulated = name == emulated_read ? shared_state().emulates_reads : shared_state().emulates_writes;
    *static_cast<bool*>(value) = emulated && as<endpoint>(handle).parent->kind->fabric == "efa";
    return 0;
  }
  if (name != max_message && name != max_rma) return -FI_ENOPROTOOPT;
  *static_cast<std::size_t*>(value) = name == max_rma ? rma_bytes : as<endpoint>(handle).parent->kind->send_bytes;
  return 0;
}

int open_endpoint(fid_domain* handle, fi_info* /*info*/, fid_ep** out, void* /*context*/) {
  auto& parent = as<domain>(handle);
  if (std::exchange(parent.has_endpoint, true)) return -FI_ENOSPC;
  auto* made = new endpoint{.parent = &parent};
  parent.window->life = random_word();
  made->name = {parent.window->life, static_cast<std::uint64_t>(::getpid()),
                reinterpret_cast<std::uintptr_t>(parent.window)};
  made->socket = open_socket(made->name, true);
  made->free_slots.resize(queue_depth);
  std::iota(made->free_slots.begin(), made->free_slots.end(), std::size_t{0});
  made->handle.fid = {FI_CLASS_EP, nullptr, table_of<fi_ops>([](fi_ops& calls) {
                        calls.close = close_endpoint;
                        calls.bind = bind_endpoint;
                        calls.control = [](fid* enabling, int command, void*) {
                          auto& self = as<endpoint>(enabling);
                          self.enabled = command == FI_ENABLE && self.peers != nullptr && self.queue != nullptr;
                          return self.enabled ? 0 : -FI_EOPBADSTATE;
                        };
                      })};
  made->handle.ops = table_of<fi_ops_ep>([](fi_ops_ep& calls) { calls.getopt = get_option; });
  made->handle.cm = table_of<fi_ops_cm>([](fi_ops_cm& calls) {
    calls.getname = [](fid* named, void* name, std::size_t* length) {
      if (std::exchange(*length, sizeof(address)) < sizeof(address)) return -FI_ETOOSMALL;
      std::memcpy(name, &as<endpoint>(named).name, sizeof(address));
      return 0;
    };
  });
  made->handle.msg = message_calls();
  made->handle.rma = rma_calls();
  ++parent.children;
  *out = &made->handle;
  return 0;
}

int control_domain(fid* handle, int command, void* value) {
  auto& self = as<domain>(handle);
  const int option = command + (0xccc << 16);
  if (self.kind->fabric != "cxi" || (option != 3 && option != 5 && option != 7)) return -FI_EINVAL;
  require(self.children == 0, "a domain is set up before it has an endpoint or a region");
  if (option == 3) self.match_events = *static_cast<bool*>(value);
  if (option == 7) self.caches_keys = *static_cast<bool*>(value);
  return 0;
}

int open_domain(fid_fabric* handle, fi_info* info, fid_domain** out, void* /*context*/) {
  const int device = std::string_view(info->domain_attr->name).back() - '0';
  if ((shared_state().broken_devices >> device & 1) != 0) return -FI_ENODEV;
  const auto* kind = std::find_if(personalities.begin(), personalities.end(),
                                  [&](const personality& each) { return each.fabric == info->fabric_attr->name; });
  void* window = ::mmap(nullptr, sizeof(device_window), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (kind == personalities.end() || window == MAP_FAILED) return -FI_EINVAL;
  ::prctl(PR_SET_PTRACER, ::getppid());  // under Yama, for the other ranks of the same test
  auto* made = new domain{.parent = &as<fabric>(handle),
                          .kind = kind,
                          .memory_mode = info->domain_attr->mr_mode,
                          .has_rma = (info->caps & FI_RMA) != 0,
                          .has_hmem = (info->caps & FI_HMEM) != 0,
                          .has_shm = kind->fabric == "efa" && (info->caps & FI_LOCAL_COMM) != 0,
                          .window = static_cast<device_window*>(window)};
  made->handle = {{FI_CLASS_DOMAIN, nullptr, table_of<fi_ops>([](fi_ops& calls) {
                     calls.close = [](fid* closing) {
                       require(as<domain>(closing).children == 0, "all that a domain holds is closed before it");
                       return close_child<domain>(closing);
                     };
                     calls.control = control_domain;
                   })},
                  table_of<fi_ops_domain>([](fi_ops_domain& calls) {
                    calls.av_open = open_addresses;
                    calls.cq_open = open_queue;
                    calls.endpoint = open_endpoint;
                    calls.scalable_ep = [](fid_domain*, fi_info*, fid_ep**, void*) { return -FI_ENOSYS; };
                  }),
                  table_of<fi_ops_mr>([](fi_ops_mr& calls) { calls.regattr = register_memory; })};
  ++made->parent->children;
  *out = &made->handle;
  return 0;
}

int open_fabric(fi_fabric_attr* /*wanted*/, fid_fabric** out, void* /*context*/) {
  auto* made = new fabric;
  made->handle.fid = {FI_CLASS_FABRIC, nullptr, table_of<fi_ops>([](fi_ops& calls) {
                        calls.close = [](fid* closing) {
                          require(as<fabric>(closing).children == 0, "a domain is closed before its fabric");
                          delete &as<fabric>(closing);
                          return 0;
                        };
                      })};
  made->handle.ops = table_of<fi_ops_fabric>([](fi_ops_fabric& calls) {
    calls.domain = open_domain;
    calls.eq_open = open_events;
    calls.trywait = try_wait;
  });
  *out = &made->handle;
  return 0;
}

std::uint64_t capabilities() {
  constexpr std::uint64_t messages = FI_MSG | FI_SEND | FI_RECV | FI_LOCAL_COMM | FI_REMOTE_COMM;
  return shared_state().has_rma ? messages | FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE : messages;
}

bool suits(const personality& kind, const fi_info& hints) {
  const char* name = hints.fabric_attr->name;
  const bool hmem = shared_state().device_distance != 0 && (hints.domain_attr->mr_mode & FI_MR_HMEM) != 0;
  return (name == nullptr || std::string_view(name) == kind.fabric) &&
         (hints.caps & ~(capabilities() | (hmem ? FI_HMEM : 0))) == 0 &&
         (hints.ep_attr->type == FI_EP_RDM || hints.ep_attr->type == FI_EP_UNSPEC) && (kind.mode & ~hints.mode) == 0 &&
         (kind.memory_mode & ~hints.domain_attr->mr_mode) == 0 && hints.tx_attr->msg_order == 0;
}

fi_info* describe(const personality& kind, unsigned device, const fi_info* hints) {
  fi_info* info = fi_allocinfo();
  const bool rma = hints == nullptr || (hints->caps & FI_RMA) != 0;
  info->caps = info->tx_attr->caps = info->rx_attr->caps = capabilities() & (rma ? UINT64_MAX : ~FI_RMA);
  if (hints != nullptr && (hints->caps & (FI_LOCAL_COMM | FI_REMOTE_COMM)) == FI_REMOTE_COMM)
    info->caps &= ~FI_LOCAL_COMM;
  info->mode = kind.mode;
  info->addr_format = FI_ADDR_EFA;
  info->tx_attr->inject_size = kind.inject_bytes;
  info->tx_attr->size = kind.fabric == "efa-direct" ? direct_send_depth : queue_depth;
  info->rx_attr->size = queue_depth;
  info->tx_attr->iov_limit = info->rx_attr->iov_limit = kind.entries;
  info->tx_attr->rma_iov_limit = 1;
  info->ep_attr->type = FI_EP_RDM;
  info->ep_attr->max_msg_size = rma ? std::max(kind.send_bytes, rma_bytes) : kind.send_bytes;
  info->domain_attr->name = ::strdup(("strict" + std::to_string(device)).c_str());
  info->domain_attr->mr_mode =
      kind.memory_mode | (hints != nullptr && kind.fabric != "cxi" ? hints->domain_attr->mr_mode & FI_MR_LOCAL : 0);
  if (hints != nullptr && (hints->caps & FI_HMEM) != 0) {
    info->caps = info->tx_attr->caps = info->rx_attr->caps |= FI_HMEM;
    info->domain_attr->mr_mode |= FI_MR_HMEM;
  }
  info->domain_attr->mr_key_size = 4;
  info->domain_attr->tx_ctx_cnt = info->domain_attr->rx_ctx_cnt = 1024;
  info->domain_attr->max_ep_tx_ctx = info->domain_attr->max_ep_rx_ctx = 1;
  info->fabric_attr->name = ::strndup(kind.fabric.data(), kind.fabric.size());
  return info;
}

template <bool AsCxi>
int offer(std::uint32_t /*version*/, const char* node, const char* service, std::uint64_t /*flags*/,
          const fi_info* hints, fi_info** out) {
  *out = nullptr;
  if (node != nullptr || service != nullptr) return -FI_ENODATA;
  fi_info** end = out;
  for (const personality& kind : personalities) {
    if ((kind.fabric == "cxi") != AsCxi || (hints != nullptr && !suits(kind, *hints))) continue;
    for (unsigned device = 0; device < shared_state().devices; ++device) {
      *end = describe(kind, device, hints);
      end = &(*end)->next;
    }
  }
  return *out != nullptr ? 0 : -FI_ENODATA;
}

}  // namespace

state& shared_state() noexcept {
  static state only;
  return only;
}

fi_provider* as_cxi() {
  static fi_provider provider{FI_VERSION(999, 0), fi_version(), {}, "cxi", offer<true>, open_fabric, nullptr};
  return &provider;
}

void install() {
  Dl_info self{};
  require(::dladdr(reinterpret_cast<void*>(&open_fabric), &self) != 0, "the plug-in can find its own file");
  const std::string path = self.dli_fname;
  ::setenv("FI_PROVIDER_PATH", path.substr(0, path.rfind('/')).c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace strict_efa

// Of two providers with one name, libfabric keeps the one with the later version.
extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
  static fi_provider provider{FI_VERSION(999, 0),      fi_version(), {}, "efa", strict_efa::offer<false>,
                              strict_efa::open_fabric, nullptr};
  return &provider;
}
