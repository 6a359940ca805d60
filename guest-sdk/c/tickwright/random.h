// Seeded random numbers. A system gets its stream from `TW_RANDOM`.

#ifndef TICKWRIGHT_RANDOM_H
#define TICKWRIGHT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

/// SplitMix64, which is fast and not fit for secrets. `(tw_random){seed}` is a stream of its own.
///
/// C does not say in which order arguments and initialisers are worked out, so draw one number in
/// each statement.
typedef struct {
    uint64_t state;
} tw_random;

/// 64 random bits.
static inline uint64_t tw_random_bits(tw_random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/// A whole number below `bound`, and 0 if that is 0.
static inline uint32_t tw_random_below(tw_random *random, uint32_t bound) {
    return (uint32_t)((tw_random_bits(random) >> 32) * bound >> 32);
}

/// A number from 0 up to 1.
static inline float tw_random_unit(tw_random *random) {
    return (float)(tw_random_bits(random) >> 40) / (float)(1 << 24);
}

/// A number from `start` up to `end`.
static inline float tw_random_range(tw_random *random, float start, float end) {
    return start + (end - start) * tw_random_unit(random);
}

/// True with this probability.
static inline bool tw_random_chance(tw_random *random, float probability) {
    return tw_random_unit(random) < probability;
}

#endif
