#include "pollen/bench/peers/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <getopt.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum { kMostDescriptors = 1 << 16 };

void Die(const char* what, int error) {
  fprintf(stderr, "%s: %s\n", what, strerror(error));
  exit(1);
}

static uint16_t ParsePort(const char* text) {
  char* end;
  const long port = strtol(text, &end, 10);
  if (end == text || *end != '\0' || port < 0 || port > UINT16_MAX) {
    Die("--port", EINVAL);
  }
  return (uint16_t)port;
}

static int SetDescriptorLimit(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) Die("getrlimit", errno);
  limit.rlim_cur =
      limit.rlim_max < kMostDescriptors ? limit.rlim_max : kMostDescriptors;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) Die("setrlimit", errno);
  return (int)limit.rlim_cur;
}

struct Listener Listen(int argc, char** argv) {
  static const struct option kOptions[] = {
      {"port", required_argument, NULL, 'p'},
      {"spin", no_argument, NULL, 's'},
      {NULL, 0, NULL, 0},
  };
  struct Listener listener = {.max_descriptors = SetDescriptorLimit()};
  struct sockaddr_in address = {.sin_family = AF_INET,
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  for (int flag; (flag = getopt_long(argc, argv, "", kOptions, NULL)) != -1;) {
    if (flag == 'p') {
      address.sin_port = htons(ParsePort(optarg));
    } else if (flag == 's') {
      listener.spin = true;
    } else {
      Die("the flags are --port=N and --spin", EINVAL);
    }
  }

  const int on = 1;
  const int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(fd, (struct sockaddr*)&address, sizeof address) != 0 ||
      listen(fd, SOMAXCONN) != 0) {
    Die("listen", errno);
  }
  listener.fd = fd;
  return listener;
}

void Announce(const struct Listener* listener) {
  struct sockaddr_in address = {0};
  socklen_t size = sizeof address;
  if (getsockname(listener->fd, (struct sockaddr*)&address, &size) != 0) {
    Die("getsockname", errno);
  }
  printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
  fflush(stdout);
}
