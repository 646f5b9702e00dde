// A loopback port of the target's own, which answers a dialer with anything, in any pieces, or hangs up. The dialer is
// welcomed exactly when a connection's first bytes are the right word.
#include <sennit/os/dialer.hpp>

#include "loopback.hpp"

#include <sched.h>

#include <string>

void sennit::fuzz::tcp_answers(std::string_view bytes) {
  using outcome = detail::dialer::outcome;
  const loopback_port port(true);
  detail::contact callee{.who = {7, {11, 13}}, .same_host = true};
  const std::uint16_t number = htons(port.where().port);
  callee.address.append(reinterpret_cast<const char*>(&number), sizeof number);
  callee.address.append(reinterpret_cast<const char*>(&port.where().address), sizeof(detail::ip_address));
  const auto word = [&](std::uint64_t kind) {
    const std::uint64_t value = answer_word(detail::greeting::to(callee.who, 3), static_cast<detail::answer>(kind));
    return std::string(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const std::string welcome = word(static_cast<std::uint64_t>(detail::answer::welcome));

  detail::epoll_set events;
  detail::dialer search(events, 0, {3, detail::keepalive(std::chrono::seconds(60)), std::chrono::seconds(60)}, callee,
                        {});
  outcome state = search.step();
  const auto step_until = [&](const auto& done) {
    for (const detail::instant deadline = in_good_time(); state == outcome::trying && !done(); state = search.step()) {
      require(detail::clock::now() < deadline, "the dialer goes on");
      ::sched_yield();
    }
  };

  // Each step hangs up, or sends the next bytes of one of the answers, or bytes of the input.
  detail::descriptor line;
  std::string said;
  input in(bytes);
  for (int count = 0; count < 32 && !in.empty() && said.size() < welcome.size(); ++count) {
    if (!line) {
      step_until([&] { return port.has_caller(); });
      if (state != outcome::trying) break;
      line = port.accept();
      step_until([&] { return search.has_written(0); });
    }
    const std::uint64_t step = in.number();
    const std::uint64_t kind = step % 8;
    if (kind == 7) {
      line.reset();
      said.clear();
      continue;
    }
    const std::size_t length = step / 8 + 1;
    const std::string words = kind == 0 ? std::string(in.take(length)) : word(kind).substr(said.size(), length);
    detail::send_all(line.get(), words, in_good_time());
    said += words;
    state = search.step();
    require(state == outcome::trying || said.size() >= welcome.size(), "part of an answer decides nothing");
  }

  step_until([&] { return said.size() < welcome.size(); });
  require((state == outcome::welcomed) == said.starts_with(welcome), "exactly the right word is a welcome");
  if (state == outcome::welcomed) require(search.early_bytes_sent() == 0 && search.take(), "it gives its connection");
  if (state == outcome::failed) {
    require(search.failure().find(port.where().to_string()) != std::string::npos, "a failure names the address");
  }
}
