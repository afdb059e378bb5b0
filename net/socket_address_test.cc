#include "pollen/net/socket_address.h"

#include <net/if.h>

#include <array>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace pollen {
namespace {

using ::testing::HasSubstr;

std::string Show(const absl::StatusOr<SocketAddress>& address) {
  if (!address.ok()) return std::string(address.status().message());
  EXPECT_EQ(SocketAddress::FromRaw(address->ToRaw()), *address);
  EXPECT_EQ(SocketAddress::Parse(address->ToString()).value(), *address);
  return address->ToString();
}

std::string Show(std::string_view text) {
  return Show(SocketAddress::Parse(text));
}

TEST(SocketAddress, ReadsOrdinarySpellings) {
  EXPECT_EQ(Show("10.1.2.3:65535"), "10.1.2.3:65535");
  EXPECT_EQ(Show(" LocalHost:080\r\n"), "127.0.0.1:80");
  EXPECT_EQ(Show("[2001:DB8:0::1]:0"), "[2001:db8::1]:0");

  EXPECT_EQ(Show(SocketAddress::Parse("::1", 80)), "[::1]:80");
  EXPECT_EQ(Show(SocketAddress::Parse("[::1]", 80)), "[::1]:80");
}

TEST(SocketAddress, APeerOfADualStackSocketIsPlainIPv4) {
  const SocketAddress mapped =
      SocketAddress::Parse("[::ffff:1.2.3.4]:5").value();
  const SocketAddress plain = SocketAddress::Parse("1.2.3.4:5").value();
  EXPECT_EQ(mapped.ToString(), "[::ffff:1.2.3.4]:5");
  EXPECT_EQ(SocketAddress::FromRaw(mapped.ToRaw()), plain);
  EXPECT_EQ(plain.ToRawIpv6().storage.ss_family, AF_INET6);
  EXPECT_EQ(SocketAddress::FromRaw(plain.ToRawIpv6()), plain);
}

TEST(SocketAddress, KeepsAScopeGivenByNumberOrName) {
  std::array<char, IF_NAMESIZE> name{};
  ASSERT_NE(if_indextoname(1, name.data()), nullptr);
  EXPECT_EQ(Show("[fe80::1%7]:5"), "[fe80::1%7]:5");
  EXPECT_EQ(Show("[fe80::1%" + std::string(name.data()) + "]:5"),
            "[fe80::1%1]:5");
}

TEST(SocketAddress, NamesWhatIsWrong) {
  EXPECT_THAT(Show(""), HasSubstr("no port"));
  EXPECT_THAT(Show("[::1]"), HasSubstr("no port"));
  EXPECT_THAT(Show(":80"), HasSubstr("no host"));
  EXPECT_THAT(Show("::1:80"), HasSubstr("brackets"));
  EXPECT_THAT(Show("[fe80::1%nowhere0]:1"), HasSubstr("no interface"));
  EXPECT_THAT(Show(std::string_view("1.2.3.4\0x:1", 11)),
              HasSubstr("\\x00x:1\": it holds a NUL"));
  for (const char* host :
       {"example.invalid", "1.2.3", "256.1.1.1", "[1.2.3.4]", "[]"}) {
    EXPECT_THAT(Show(std::string(host) + ":1"), HasSubstr("the host must be"))
        << host;
  }
  for (const char* port :
       {"", "65536", "-1", "8o", "0x50", "99999999999999999999"}) {
    EXPECT_THAT(Show(std::string("1.2.3.4:") + port), HasSubstr("0 to 65535"))
        << port;
  }
  EXPECT_THAT(Show(SocketAddress::Parse("1.2.3.4", 65536)),
              HasSubstr("0 to 65535"));
}

TEST(SocketAddress, RefusesLongTextWithAShortMessage) {
  const std::string message = Show(std::string(1 << 20, '1'));
  EXPECT_THAT(message, HasSubstr("longer than 255"));
  EXPECT_LT(message.size(), 400U);
}

}  // namespace
}  // namespace pollen
