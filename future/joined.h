// Joined<A, B, ...>: the results of a Join, in argument order.
//
// It is a plain struct and not a tuple, because GCC 15 skips the destructor of
// a tuple's structured binding when a suspended coroutine is destroyed.

#ifndef POLLEN_FUTURE_JOINED_H_
#define POLLEN_FUTURE_JOINED_H_

namespace pollen {

namespace internal {

// For more, nest Joins or use JoinAll.
template <typename... Ts>
concept OneToEight = sizeof...(Ts) >= 1 && sizeof...(Ts) <= 8;

}  // namespace internal

template <typename... Ts>
struct Joined;

template <typename A>
struct Joined<A> {
  A first;
};

template <typename A, typename B>
struct Joined<A, B> {
  A first;
  B second;
};

template <typename A, typename B, typename C>
struct Joined<A, B, C> {
  A first;
  B second;
  C third;
};

template <typename A, typename B, typename C, typename D>
struct Joined<A, B, C, D> {
  A first;
  B second;
  C third;
  D fourth;
};

template <typename A, typename B, typename C, typename D, typename E>
struct Joined<A, B, C, D, E> {
  A first;
  B second;
  C third;
  D fourth;
  E fifth;
};

template <typename A, typename B, typename C, typename D, typename E,
          typename F>
struct Joined<A, B, C, D, E, F> {
  A first;
  B second;
  C third;
  D fourth;
  E fifth;
  F sixth;
};

template <typename A, typename B, typename C, typename D, typename E,
          typename F, typename G>
struct Joined<A, B, C, D, E, F, G> {
  A first;
  B second;
  C third;
  D fourth;
  E fifth;
  F sixth;
  G seventh;
};

template <typename A, typename B, typename C, typename D, typename E,
          typename F, typename G, typename H>
struct Joined<A, B, C, D, E, F, G, H> {
  A first;
  B second;
  C third;
  D fourth;
  E fifth;
  F sixth;
  G seventh;
  H eighth;
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_JOINED_H_
