// The ping-pong written directly on libfabric: one untagged message each way, straight between the caller's buffers,
// on a completion queue that cannot sleep. sennit only picks the provider, so that both run on the same one.
#include <sennit/bootstrap/job.hpp>
#include <sennit/transport/ofi/selection.hpp>

#include <map>

#include "workloads/entries.hpp"

namespace bench {
namespace {

using sennit::detail::ofi_check;
using sennit::detail::ofi_open;
using sennit::detail::ofi_owner;

class bare_libfabric {
 public:
  explicit bare_libfabric(trial& run) : info_(choose(run.options().ofi)) {
    fabric_ = ofi_open<fid_fabric>("fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ = ofi_open<fid_domain>("fi_domain",
                                   [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    fi_av_attr table{};
    table.type = FI_AV_TABLE;
    addresses_ =
        ofi_open<fid_av>("fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_CONTEXT;
    queue_ = ofi_open<fid_cq>("fi_cq_open", [&](auto out) { return fi_cq_open(domain_.get(), &queue, out, nullptr); });
    endpoint_ = ofi_open<fid_ep>("fi_endpoint",
                                 [&](auto out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); });
    ofi_check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "fi_ep_bind");
    ofi_check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    ofi_check(fi_enable(endpoint_.get()), "fi_enable");

    std::string name(256, '\0');
    std::size_t length = name.size();
    ofi_check(fi_getname(&endpoint_->fid, name.data(), &length), "fi_getname");
    const std::string other = run.job().all_gather(name)[run.rank() == 0 ? 1 : 0];
    run.check(fi_av_insert(addresses_.get(), other.data(), 1, &peer_, 0, nullptr) == 1, "fi_av_insert failed");
    run.progress = [this] { poll(); };
  }

  void send(bytes data, int, int) {
    if (data.size() <= info_->tx_attr->inject_size) {
      return retry([&] { return fi_inject(endpoint_.get(), data.data(), data.size(), peer_); });
    }
    complete([&] { return fi_send(endpoint_.get(), data.data(), data.size(), descriptor(data), peer_, &context_); });
  }

  void recv(bytes data, int, int) {
    complete([&] {
      return fi_recv(endpoint_.get(), data.data(), data.size(), descriptor(data), FI_ADDR_UNSPEC, &context_);
    });
  }

 private:
  static ofi_owner<fi_info> choose(const sennit::ofi_options& settings) {
    return sennit::detail::ofi_selection(
               {.provider = settings.provider, .fabric = {}, .domain = settings.domain, .interface = {}})
        .choose();
  }

  void poll() {
    fi_cq_entry entry{};
    const ssize_t count = fi_cq_read(queue_.get(), &entry, 1);
    if (count == 1) {
      completed_ = true;
    } else if (count != -FI_EAGAIN) {
      ofi_check(count, "fi_cq_read");
    }
  }

  void retry(auto post) {
    ssize_t result = 0;
    while ((result = post()) == -FI_EAGAIN) poll();
    if (result != 0) ofi_check(result, "a post");
  }

  void complete(auto post) {
    completed_ = false;
    retry(post);
    while (!completed_) poll();
  }

  // Each buffer is registered once, if the provider asks for it.
  void* descriptor(bytes data) {
    if ((info_->domain_attr->mr_mode & FI_MR_LOCAL) == 0 || data.empty()) return nullptr;
    ofi_owner<fid_mr>& region = regions_[data.data()];
    if (!region) {
      region = ofi_open<fid_mr>("fi_mr_reg", [&](auto out) {
        return fi_mr_reg(domain_.get(), data.data(), data.size(), FI_SEND | FI_RECV, 0, regions_.size(), 0, out,
                         nullptr);
      });
      if ((info_->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
        ofi_check(fi_mr_bind(region.get(), &endpoint_->fid, 0), "fi_mr_bind");
        ofi_check(fi_mr_enable(region.get()), "fi_mr_enable");
      }
    }
    return fi_mr_desc(region.get());
  }

  ofi_owner<fi_info> info_;
  ofi_owner<fid_fabric> fabric_;
  ofi_owner<fid_domain> domain_;
  ofi_owner<fid_av> addresses_;
  ofi_owner<fid_cq> queue_;
  ofi_owner<fid_ep> endpoint_;
  std::map<std::byte*, ofi_owner<fid_mr>> regions_;
  fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
  fi_context2 context_{};
  bool completed_ = false;
};

const enlist direct{
    ping_pong_entries<bare_libfabric>({.column = "libfabric", .stack = "ofi", .baseline = true, .local_only = true})};

}  // namespace
}  // namespace bench
