// The floor for echo on epoll: edge-triggered, one shared buffer, and one recv
// and one send for each request.

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pollen/bench/peers/listener.h"

enum { kBufferSize = 64 << 10, kMaxEvents = 1024 };

// What a short send left. Its connection reads nothing until this has gone.
struct Backlog {
  size_t size;
  char bytes[];
};

static char buffer[kBufferSize];
static struct Backlog** backlogs;  // By descriptor.

// Sends what the socket takes and keeps the rest. False if the peer is gone.
static bool Send(int fd, const char* bytes, size_t size) {
  ssize_t sent = send(fd, bytes, size, MSG_NOSIGNAL);
  if (sent == (ssize_t)size) return true;
  if (sent < 0 && errno != EAGAIN) return false;
  if (sent < 0) sent = 0;
  struct Backlog* backlog = malloc(sizeof *backlog + size - sent);
  if (backlog == NULL) Die("malloc", errno);
  backlog->size = size - sent;
  memcpy(backlog->bytes, bytes + sent, backlog->size);
  backlogs[fd] = backlog;
  return true;
}

// Echoes until the socket would block. False once the connection has ended.
static bool Echo(int fd, uint32_t events) {
  struct Backlog* backlog = backlogs[fd];
  if (backlog != NULL) {
    backlogs[fd] = NULL;
    const bool alive = Send(fd, backlog->bytes, backlog->size);
    free(backlog);
    if (!alive) return false;
  }
  while (backlogs[fd] == NULL) {
    const ssize_t size = recv(fd, buffer, sizeof buffer, 0);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    if (!Send(fd, buffer, size)) return false;
    // A short read drained the socket, but no new edge will announce its end.
    if (size < kBufferSize && !(events & EPOLLRDHUP)) break;
  }
  return true;
}

static void Watch(int epoll, int fd) {
  struct epoll_event event = {
      .events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data.fd = fd};
  if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) != 0) Die("epoll_ctl", errno);
}

static void AcceptAll(int epoll, int listener) {
  int fd;
  while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
    Watch(epoll, fd);
  }
  if (errno != EAGAIN) Die("accept", errno);
}

int main(int argc, char** argv) {
  const struct Listener listener = Listen(argc, argv);
  backlogs = (struct Backlog**)calloc(listener.max_descriptors,
                                      sizeof(struct Backlog*));
  if (backlogs == NULL) Die("calloc", errno);
  const int epoll = epoll_create1(0);
  if (epoll < 0) Die("epoll_create1", errno);
  Watch(epoll, listener.fd);
  Announce(&listener);

  struct epoll_event events[kMaxEvents];
  while (true) {
    const int count =
        epoll_wait(epoll, events, kMaxEvents, listener.spin ? 0 : -1);
    if (count < 0 && errno != EINTR) Die("epoll_wait", errno);
    for (int i = 0; i < count; ++i) {
      const int fd = events[i].data.fd;
      if (fd == listener.fd) {
        AcceptAll(epoll, fd);
      } else if (!Echo(fd, events[i].events)) {
        close(fd);
      }
    }
  }
}
