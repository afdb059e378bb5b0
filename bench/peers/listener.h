// What the bare C echo servers share: their flags and their listening socket.

#ifndef POLLEN_BENCH_PEERS_LISTENER_H_
#define POLLEN_BENCH_PEERS_LISTENER_H_

#include <stdbool.h>

struct Listener {
  int fd;               // Non-blocking. Accepted sockets inherit TCP_NODELAY.
  int max_descriptors;  // Every descriptor of this process is below this.
  bool spin;            // --spin: poll the kernel and never sleep in it.
};

// Parses `[--port=N] [--spin]` and listens on 127.0.0.1. Exits on failure.
struct Listener Listen(int argc, char** argv);

// Prints "listening on HOST:PORT".
void Announce(const struct Listener* listener);

// Prints `what` and the message for the errno value `error`, then exits.
_Noreturn void Die(const char* what, int error);

#endif  // POLLEN_BENCH_PEERS_LISTENER_H_
