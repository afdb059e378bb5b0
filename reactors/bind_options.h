// BindOptions: what has to be chosen before a socket is bound. A plain value.

#ifndef POLLEN_REACTORS_BIND_OPTIONS_H_
#define POLLEN_REACTORS_BIND_OPTIONS_H_

#include <climits>

namespace pollen {

struct BindOptions {
  // How many connections may wait for Accept. The system has a limit of its
  // own, which the default takes.
  int backlog = INT_MAX;

  // Lets sockets of one user share the port, if all of them ask. Linux and
  // FreeBSD spread the traffic over them; macOS does not.
  bool reuse_port = false;

  // Whether a socket on "[::]" serves IPv4 too.
  bool dual_stack = true;
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_BIND_OPTIONS_H_
