// The part of libkqueue's <sys/event.h> that Pollen uses. The library is loaded
// at run time, so that no build needs it.

#ifndef POLLEN_REACTORS_KQUEUE_LIBKQUEUE_ABI_H_
#define POLLEN_REACTORS_KQUEUE_LIBKQUEUE_ABI_H_

#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
struct kevent {
  uintptr_t ident;
  int16_t filter;
  uint16_t flags;
  uint32_t fflags;
  intptr_t data;
  void* udata;
};

inline constexpr int16_t EVFILT_READ = -1;
inline constexpr int16_t EVFILT_WRITE = -2;
inline constexpr int16_t EVFILT_USER = -11;

inline constexpr uint16_t EV_ADD = 0x01;
inline constexpr uint16_t EV_DELETE = 0x02;
inline constexpr uint16_t EV_CLEAR = 0x20;

inline constexpr uint32_t NOTE_TRIGGER = 0x01000000;
// NOLINTEND(readability-identifier-naming)

#endif  // POLLEN_REACTORS_KQUEUE_LIBKQUEUE_ABI_H_
