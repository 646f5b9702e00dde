// Everything that joining reads from outside, without a socket.
#include <sennit/bootstrap/admission.hpp>
#include <sennit/bootstrap/pmi_text.hpp>
#include <sennit/bootstrap/root_address.hpp>

#include "support/expect.hpp"

#include <random>

using namespace sennit;
using detail::ruling;

TEST_CASE("a PMI field is found by its whole name, and split at the first equals sign") {
  const std::string_view line = "cmd=get_result  xrc=9 rc=0 empty= value=a=b\n";
  CHECK(detail::pmi_field(line, "cmd") == "get_result");
  CHECK(detail::pmi_field(line, "rc") == "0");
  CHECK(detail::pmi_field(line, "value") == "a=b");
  CHECK(detail::pmi_field(line, "empty").empty());
  CHECK(detail::pmi_field(line, "val").empty());
}

TEST_CASE("any bytes survive PMI pieces of any size, and a piece that was cut is noticed") {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes.push_back(static_cast<char>(byte));
  for (const std::size_t most : {1U, 7U, 255U, 256U, 320U}) {
    std::string decoded;
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string piece = detail::encode_pmi_piece(rest, most);
      EXPECT(detail::decode_pmi_piece(piece, decoded) ==
             (rest.empty() ? detail::pmi_piece::last : detail::pmi_piece::more));
      for (std::size_t length = 0; length < piece.size(); ++length) {
        std::string ignored;
        EXPECT(detail::decode_pmi_piece(piece.substr(0, length), ignored) == detail::pmi_piece::malformed);
      }
    }
    CHECK(decoded == bytes);
  }
}

TEST_CASE("a root is a name, an IPv4 address or a bracketed IPv6 address, with a port") {
  const auto parsed = [](const char* typed) {
    const detail::root_address root = detail::parse_root_address("ROOT", typed);
    return detail::text({root.host, " ", root.port});
  };
  CHECK(parsed("node7:4000") == "node7 4000");
  CHECK(parsed(" 10.0.0.7 : 1 ") == "10.0.0.7 1");
  CHECK(parsed("[fe80::7%eth0]:65535") == "fe80::7%eth0 65535");
  CHECK(parsed("LocalHost:80") == "127.0.0.1 80");
  for (const char* typed :
       {"", "node7", ":80", "node7:", "node7:0", "node7:65536", "::1:80", "[::1]", "[]:80", "a:b"}) {
    EXPECT_ERROR(errc::invalid_argument, "ROOT", parsed(typed));
  }
}

TEST_CASE("SipHash gives its authors' test vectors") {
  constexpr detail::siphash_key key{0x0706050403020100, 0x0f0e0d0c0b0a0908};
  CHECK(detail::siphash::of(key, {}) == 0x726fdb47dd0e0e31);
  CHECK(detail::siphash::of(key, {"\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16", 15}) == 0xa129ca6149be45e5);
}

TEST_CASE("a claim is admitted only with the secret, the challenge and the size of this job") {
  const detail::job_secret secret("right");
  const detail::claim made = secret.make_claim(11, 2, 4, 22);
  CHECK(secret.judge(11, made, 4) == ruling::admitted);
  CHECK(secret.judge(12, made, 4) == ruling::wrong_secret);
  CHECK(secret.judge(11, made, 5) == ruling::wrong_size);
  CHECK(detail::job_secret("Right").judge(11, made, 4) == ruling::wrong_secret);
  CHECK(secret.judge(11, secret.make_claim(11, 4, 4, 22), 4) == ruling::wrong_size);
  CHECK(secret.judge(11, secret.make_claim(11, 0, 4, 22), 4) == ruling::rank_taken);
  for (std::size_t bit = 0; bit < sizeof made * 8; ++bit) {
    detail::claim changed = made;
    reinterpret_cast<std::byte*>(&changed)[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT(secret.judge(11, changed, 4) == ruling::wrong_secret);
  }
}

TEST_CASE("a rank believes only a root that knows the secret") {
  const detail::job_secret secret("right");
  const detail::claim made = secret.make_claim(11, 2, 4, 22);
  CHECK(secret.read_verdict(11, made, secret.make_verdict(11, made, ruling::admitted)) == ruling::admitted);
  CHECK(secret.read_verdict(11, made, {ruling::admitted, made.proof}) == ruling::wrong_secret);
  const detail::verdict foreign = detail::job_secret("wrong").make_verdict(11, made, ruling::admitted);
  CHECK(secret.read_verdict(11, made, foreign) == ruling::wrong_secret);
}

TEST_CASE("random text is parsed within its bounds or refused") {
  constexpr std::string_view letters{"0199afmzk.:[]=-+ \n\0\xff", 20};
  std::mt19937 random(1);
  int roots = 0;
  for (int trial = 0; trial < 10'000; ++trial) {
    std::vector<char> exact(random() % 12);  // no spare byte, so that AddressSanitizer sees an overrun
    for (char& letter : exact) letter = letters[random() % letters.size()];
    const std::string_view typed(exact.data(), exact.size());
    EXPECT(detail::pmi_field(typed, "a").find(' ') == std::string_view::npos);
    std::string decoded;
    if (detail::decode_pmi_piece(typed, decoded) != detail::pmi_piece::malformed) {
      EXPECT_EQ(decoded.size(), typed.size() / 2);
    }
    EXPECT(detail::typed_number(typed).times(1024) >= -1);
    try {
      const detail::root_address root = detail::parse_root_address("ROOT", typed);
      EXPECT(!root.host.empty() && root.port > 0 && root.port < 65536);
      ++roots;
    } catch (const error& refusal) {
      EXPECT_EQ(refusal.code(), errc::invalid_argument);
    }
  }
  CHECK(roots > 0);
}
