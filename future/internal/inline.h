// POLLEN_INLINE: for the few functions between a co_await and its result.
//
// A result that crosses a call goes through memory, where it is written in
// pieces and copied whole. That stalls the processor for longer than a channel
// takes to pass a message. Unoptimised builds would only compile more slowly.

#ifndef POLLEN_FUTURE_INTERNAL_INLINE_H_
#define POLLEN_FUTURE_INTERNAL_INLINE_H_

#ifdef __OPTIMIZE__
#define POLLEN_INLINE [[gnu::always_inline]] inline
#else
#define POLLEN_INLINE inline
#endif

#endif  // POLLEN_FUTURE_INTERNAL_INLINE_H_
