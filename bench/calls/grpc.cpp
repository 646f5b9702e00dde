// The workloads of remote calls on gRPC's unary calls. Both ends use one completion queue on their own thread, and
// plain bytes with no protobuf. gRPC has no shared memory, so a Unix socket stands beside sennit's shm.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <unistd.h>

#include <sennit/bootstrap/job.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "calls/entries.hpp"
#include "calls/workloads.hpp"

namespace bench::calls {
namespace {

grpc::ByteBuffer borrow(const void* data, std::size_t size) {
  const grpc::Slice slice(data, size, grpc::Slice::STATIC_SLICE);
  return {&slice, 1};
}

std::uint64_t first_word_of(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  if (!buffer.Dump(&slices).ok()) return 0;
  std::string start;
  for (std::size_t at = 0; at < slices.size() && start.size() < 8; ++at)
    start.append(reinterpret_cast<const char*>(slices[at].begin()), std::min<std::size_t>(slices[at].size(), 8));
  return start.size() >= 8 ? first_word(start.data()) : 0;
}

class grpc_service {
 public:
  grpc_service(trial& run, int server, bool over_tcp) : run_(run) {
    std::string address = over_tcp ? "127.0.0.1:0" : "unix-abstract:sennit-bench-" + std::to_string(getpid());
    if (run.rank() == server) {
      grpc::ServerBuilder builder;
      int port = 0;
      builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port).SetMaxReceiveMessageSize(-1);
      builder.RegisterAsyncGenericService(&service_);
      server_queue_ = builder.AddCompletionQueue();
      server_ = builder.BuildAndStart();
      if (over_tcp) address = "127.0.0.1:" + std::to_string(port);
      for (std::size_t count = 0; count < 64; ++count) accept();
    }
    address = run.job().all_gather(address)[static_cast<std::size_t>(server)];
    if (run.rank() == server) return;
    grpc::ChannelArguments direct;
    direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    direct.SetInt(GRPC_ARG_MINIMAL_STACK, 1);
    stub_.emplace(
        grpc::CreateCustomChannel((over_tcp ? "ipv4:" : "") + address, grpc::InsecureChannelCredentials(), direct));
  }
  grpc_service(const grpc_service&) = delete;
  grpc_service& operator=(const grpc_service&) = delete;
  ~grpc_service() {
    if (!server_) return;
    server_->Shutdown(std::chrono::system_clock::now());
    server_queue_->Shutdown();
    void* tag = nullptr;
    for (bool ok = false; server_queue_->Next(&tag, &ok);) delete static_cast<served_call*>(tag);
  }

  [[nodiscard]] std::uint64_t served() const noexcept { return served_; }
  void serve_until(auto done) {
    while (!done()) {
      void* tag = nullptr;
      bool ok = false;
      const auto soon = std::chrono::system_clock::now() + std::chrono::milliseconds(10);
      if (server_queue_->AsyncNext(&tag, &ok, soon) == grpc::CompletionQueue::GOT_EVENT)
        advance(*static_cast<served_call*>(tag), ok);
    }
  }

  std::uint64_t call(std::uint64_t word) { return start(0, word), finish(0); }
  std::uint64_t call_with(bytes data) { return send(calls_[0].emplace(), data.data(), data.size()), finish(0); }
  void start(std::size_t slot, std::uint64_t word) {
    made_call& one = calls_[slot].emplace();
    send(one, &(one.word = word), sizeof word);
  }
  std::uint64_t finish(std::size_t slot) {
    void* tag = nullptr;
    for (bool ok = false; !calls_[slot]->done && queue_.Next(&tag, &ok);) static_cast<made_call*>(tag)->done = true;
    run_.check(calls_[slot]->status.ok(), "a gRPC call failed");
    return first_word_of(calls_[slot]->result);
  }

 private:
  struct served_call {
    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter stream{&context};
    grpc::ByteBuffer argument;
    int steps = 0;
  };
  struct made_call {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
    grpc::ByteBuffer result;
    grpc::Status status;
    std::uint64_t word = 0;
    bool done = false;
  };

  void accept() {
    auto* const one = new served_call;
    service_.RequestCall(&one->context, &one->stream, server_queue_.get(), server_queue_.get(), one);
  }

  void advance(served_call& one, bool ok) {
    if (++one.steps == 1) accept();
    if (!ok || one.steps == 3) {
      served_ += ok ? 1 : 0;
      delete &one;
    } else if (one.steps == 1) {
      one.stream.Read(&one.argument, &one);
    } else {
      const std::uint64_t word = first_word_of(one.argument) + 1;
      const grpc::Slice result(&word, sizeof word);
      one.stream.WriteAndFinish({&result, 1}, {}, grpc::Status::OK, &one);
    }
  }

  void send(made_call& one, const void* data, std::size_t size) {
    one.reader = stub_->PrepareUnaryCall(&one.context, "/bench/next", borrow(data, size), &queue_);
    one.reader->StartCall();
    one.reader->Finish(&one.result, &one.status, &one);
  }

  trial& run_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> server_queue_;
  std::unique_ptr<grpc::Server> server_;
  std::uint64_t served_ = 0;
  grpc::CompletionQueue queue_;
  std::optional<grpc::GenericStub> stub_;
  std::vector<std::optional<made_call>> calls_{most_in_flight};
};

entry column(const char* name, const char* stack, void (*run)(trial&)) {
  return {.column = name, .stack = stack, .baseline = true, .local_only = true, .run = run};
}

const enlist on_unix{entries(column("grpc-unix", "shm", [](trial& run) { run_workload<grpc_service>(run, false); }))};
const enlist grpc_on_tcp{entries(column("grpc-tcp", "tcp", [](trial& run) { run_workload<grpc_service>(run, true); }))};

}  // namespace
}  // namespace bench::calls
