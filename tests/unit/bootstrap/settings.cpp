#include <sennit/base/settings.hpp>

#include "support/expect.hpp"

using namespace sennit;
using namespace std::chrono_literals;

TEST_CASE("a size is read as people type it") {
  for (const char* typed : {"65536", "64k", "64K", "64 KiB", " 64kb\n", "+64 Ki", "0.0625M", "65536 bytes", "64.0k"}) {
    INFO(typed);
    CHECK(detail::parse_size("size", typed) == 65536);
  }
  CHECK(detail::parse_size("size", "0") == 0);
  CHECK(detail::parse_size("size", "010") == 10);
  CHECK(detail::parse_size("size", "1.5 GiB") == 3ULL << 29);
  CHECK(detail::parse_size("size", "8388607t") == 8388607ULL << 40);
}

TEST_CASE("a bad size is refused with the setting's name and text") {
  for (const char* typed : {"", "k", ".", "-1", "64q", "64 k b", "1.2.3", "1.5", "0x10", "1e3", "6 4", "8388608t",
                            "9223372036854775808", "184467440737095516160"}) {
    EXPECT_ERROR(errc::invalid_argument, detail::text({"LIMIT is \"", typed, "\""}),
                 detail::parse_size("LIMIT", typed));
  }
}

TEST_CASE("an integer must be whole and within its range") {
  CHECK(detail::parse_integer("n", " 007\t", 0, 7) == 7);
  CHECK(detail::parse_integer("n", "-3", -3, 0) == -3);
  CHECK(detail::parse_integer("n", "9223372036854775807", 0, INT64_MAX) == INT64_MAX);
  for (const char* typed : {"", "-", "-+1", "--1", "9", "-2", "1.0", "2x", "4294967297", "18446744073709551617"}) {
    EXPECT_ERROR(errc::invalid_argument, "from -1 to 8", detail::parse_integer("n", typed, -1, 8));
  }
}

TEST_CASE("a time is in seconds unless it has a unit") {
  for (const char* typed : {"90", "90s", "1.5 MIN", "1.5m", "90000 ms", "90000000us", "0.025h", " 90 Seconds "}) {
    INFO(typed);
    CHECK(detail::parse_duration("time", typed) == 90s);
  }
  CHECK(detail::parse_duration("time", ".001") == 1ms);
  CHECK(detail::parse_duration("time", "Forever") == detail::forever);
  for (const char* typed : {"", "s", "-1", "5 parsecs", "9999999999h"}) {
    EXPECT_ERROR(errc::invalid_argument, "WAIT", detail::parse_duration("WAIT", typed));
  }
}

TEST_CASE("a switch takes the usual words and no others") {
  for (const char* typed : {"1", "ON", " yes ", "True"}) CHECK(detail::parse_switch("switch", typed));
  for (const char* typed : {"0", "Off", "no", "FALSE\n"}) CHECK_FALSE(detail::parse_switch("switch", typed));
  for (const char* typed : {"", "2", "o", "onn", "on|y"}) {
    EXPECT_ERROR(errc::invalid_argument, "FAST", detail::parse_switch("FAST", typed));
  }
}
