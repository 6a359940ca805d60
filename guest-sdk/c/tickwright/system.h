// Declares systems.

#ifndef TICKWRIGHT_SYSTEM_H
#define TICKWRIGHT_SYSTEM_H

#include "access.h"

/// Who gives way under overload.
typedef enum { TW_CRITICAL, TW_HIGH, TW_NORMAL, TW_LOW } tw_priority;

/// What becomes of the time that an entity misses under a budget: it is made up, or it is not.
typedef enum { TW_ROUND_ROBIN, TW_DROP } tw_deferral;

/// Whether a system follows the divisor of a realm that has no observer.
typedef enum { TW_FOLLOW_REALM, TW_FULL_RATE } tw_realm_rate;

/// A member of `.tiers`: 0, the nearest to an observer, to 3.
#define TW_TIER(tier) (1u << (tier))

/// The numbers are wide so that one out of range can be refused, and not cut.
typedef struct {
    /// The host's name for it, where that is not the identifier.
    const char *name;

    /// The default is `TW_NORMAL`.
    tw_priority priority;
    /// Lets a low system stop under overload.
    bool can_shed;
    /// Runs on one tick in this many.
    int64_t tick_divisor;
    /// Under overload, a normal system obeys this divisor as well.
    int64_t throttled_tick_divisor;
    /// Which of its divisors' ticks it runs on. By default the host spreads systems out.
    int64_t tick_offset;
    /// From scope reduction on, a normal or low system gets at most this many entities a run.
    int64_t entity_budget;
    /// The default is `TW_ROUND_ROBIN`.
    tw_deferral deferral;
    /// A run that burns more fuel than this is counted and reported. It still commits.
    int64_t fuel_budget;

    /// Runs until its first commit, when the plugin first joins a world.
    bool startup;
    /// Runs once, alone, as its deploy goes live. It may change only fields that are new in it.
    bool migration;
    /// Runs once, before a deploy that changes its plugin, the config or the assets. It may read
    /// only settings and assets, and `tw_fail` refuses the deploy.
    bool validator;

    /// Spreads the query's batches over the workers.
    bool parallel;
    /// A parallel query is dealt out in about this many chunks for each worker: 1 to 64.
    double chunks_per_worker;
    /// Cuts a parallel query into batches of this many entities.
    int64_t min_chunk_size;
    /// Makes it a pipeline of this many chunks. `TW_CHUNKS` chooses the number for each run.
    int64_t chunks;

    /// Narrows the query to some tiers, as in `TW_TIER(0) | TW_TIER(1)`.
    unsigned tiers;
    /// Each run takes one in this many of the entities in its tiers, by turns.
    int64_t cell_amortize;
    /// Runs the query in parallel on red cells and then on black ones, which see red's writes.
    bool checkerboard;
    /// Narrows the query to some kinds of realm, separated by commas. The first realm's is `main`.
    const char *realms;
    /// The default is `TW_FOLLOW_REALM`.
    tw_realm_rate realm_rate;

    /// One of the config's phases.
    const char *phase;
    /// Systems of this plugin, `plugin/system` or whole plugins, separated by commas. They may be
    /// absent.
    const char *after, *before;
/// Like `after`, but they must be there, and this system waits while one of them is faulty.
#ifdef __cplusplus
    const char *requires_;
#else
    const char *
        requires;
#endif
} tw_system_options;

/// Begins a system, in any source file. After its name come options (see `tw_system_options`) and
/// parameters (see `access.h`), in any order, and then its body.
///
///     TW_SYSTEM(regenerate, .after = "combat", TW_WRITE(Health, health)) {
///         for (size_t i = 0; i < rows; i++) health[i].points += dt;
///     }
///
/// The body is called for each batch, or once if there is no query. Besides its parameters it has
/// `rows`, the number of entities in the batch, and `dt`, the seconds since their last turn.
#define TW_SYSTEM TW__NOTE_LINE TW__SYSTEM

/// Among a system's parameters: skips each run for which the condition is false. It can use `dt`
/// and read any parameter but the ids and columns of the query or of a whole set.
#define TW_SHOULD_RUN(...) (tw__predicate, ~, ~, (__VA_ARGS__), .usage = TW__PREDICATE)

/// Among a system's parameters: makes it a pipeline, and works out the number of chunks before
/// each run, from the same things as `TW_SHOULD_RUN`. 0 skips the run.
#define TW_CHUNKS(...) (tw__count, ~, ~, (__VA_ARGS__), .usage = TW__CHUNK_COUNT)

typedef enum { TW__SHOULD_RUN, TW__HOW_MANY_CHUNKS } tw__question;

typedef struct tw__system {
    const char *function, *file;
    unsigned line;
    // Ends with `TW__END`.
    const tw__access *accesses;
    void (*configure)(tw_system_options *options);
    void (*run)(tw__port *ports, size_t rows, float dt);
    uint32_t (*answer)(tw__port *ports, tw__question question, float dt);
} tw__system;

void tw__register(const tw__system *system);

// Inside a macro call, `__LINE__` is that of the closing bracket. So the first line is noted before
// the call, as the size of a type to which the call gives its name.
#define TW__NOTE_LINE                                                                              \
    typedef struct {                                                                               \
        char size[__LINE__];                                                                       \
    }
#define TW__SYSTEM(...) TW__SYSTEM_(__VA_ARGS__, )

// Systems register as the instance starts, since those that run them are never asked to declare.
#define TW__SYSTEM_(name, ...)                                                                     \
    tw__line_##name;                                                                               \
    TW__EACH(TW__DEFINE, TW__DROP, __VA_ARGS__)                                                    \
    static void tw_system_##name(size_t, float TW__EACH(TW__PARAMETER, TW__DROP, __VA_ARGS__));    \
    static void tw__configure_##name(tw_system_options *tw__result) {                              \
        tw_system_options tw__options = *tw__result;                                               \
        TW__EACH(TW__DROP, TW__SET_OPTION, __VA_ARGS__)                                            \
        *tw__result = tw__options;                                                                 \
    }                                                                                              \
    static void tw__run_##name(tw__port *tw__at TW__UNUSED, size_t rows, float dt) {               \
        TW__EACH(TW__BIND, TW__DROP, __VA_ARGS__)                                                  \
        tw_system_##name(rows, dt TW__EACH(TW__ARGUMENT, TW__DROP, __VA_ARGS__));                  \
    }                                                                                              \
    static uint32_t tw__answer_##name(tw__port *tw__at TW__UNUSED,                                 \
                                      tw__question tw__asked TW__UNUSED, float dt TW__UNUSED) {    \
        TW__EACH(TW__BIND_EARLY, TW__DROP, __VA_ARGS__)                                            \
        TW__EACH(TW__ANSWER, TW__DROP, __VA_ARGS__)                                                \
        return 1;                                                                                  \
    }                                                                                              \
    static const tw__access tw__accesses_##name[] = {                                              \
        TW__EACH(TW__ACCESS, TW__DROP, __VA_ARGS__){.usage = TW__END}};                            \
    __attribute__((constructor)) static void tw__register_##name(void) {                           \
        static const tw__system tw__this = {                                                       \
            #name,                                                                                 \
            __FILE__,                                                                              \
            sizeof(tw__line_##name),                                                               \
            tw__accesses_##name,                                                                   \
            tw__configure_##name,                                                                  \
            tw__run_##name,                                                                        \
            tw__answer_##name,                                                                     \
        };                                                                                         \
        tw__register(&tw__this);                                                                   \
    }                                                                                              \
    static void tw_system_##name(size_t rows TW__UNUSED, float dt                                  \
                                 TW__UNUSED TW__EACH(TW__PARAMETER, TW__DROP, __VA_ARGS__))

#define TW__ACCESS(role, Type, name, value, ...) {__VA_ARGS__},
#define TW__DEFINE(role, Type, ...) TW__IF_DEFINITION_##role(Type;)
// A parameter may be there only for a question.
#define TW__PARAMETER(role, Type, name, ...) TW__IF_NAMED_##role(, Type name TW__UNUSED)
#define TW__ARGUMENT(role, Type, name, ...) TW__IF_NAMED_##role(, name)
#define TW__BIND(role, Type, name, value, ...) TW__IF_NAMED_##role(Type name = value;) tw__at++;
#define TW__BIND_EARLY(role, Type, name, value, ...)                                               \
    TW__IF_EARLY_##role(Type name TW__UNUSED = value;) tw__at++;
#define TW__ANSWER(role, Type, name, value, ...) TW__ANSWER_##role(value)

#define TW__IF_NAMED_tw__query(...) __VA_ARGS__
#define TW__IF_NAMED_tw__optional(...) __VA_ARGS__
#define TW__IF_NAMED_tw__value(...) __VA_ARGS__
#define TW__IF_NAMED_tw__filter(...)
#define TW__IF_NAMED_tw__predicate(...)
#define TW__IF_NAMED_tw__count(...)
#define TW__IF_NAMED_tw__definition(...)

// Questions come before the query, so naming a column in one does not compile.
#define TW__IF_EARLY_tw__query(...)
#define TW__IF_EARLY_tw__optional(...)
#define TW__IF_EARLY_tw__value(...) __VA_ARGS__
#define TW__IF_EARLY_tw__filter(...)
#define TW__IF_EARLY_tw__predicate(...)
#define TW__IF_EARLY_tw__count(...)
#define TW__IF_EARLY_tw__definition(...)

// A parameter's own type must be defined once, before the system.
#define TW__IF_DEFINITION_tw__query(...)
#define TW__IF_DEFINITION_tw__optional(...)
#define TW__IF_DEFINITION_tw__value(...)
#define TW__IF_DEFINITION_tw__filter(...)
#define TW__IF_DEFINITION_tw__predicate(...)
#define TW__IF_DEFINITION_tw__count(...)
#define TW__IF_DEFINITION_tw__definition(...) __VA_ARGS__

#define TW__ANSWER_tw__query(...)
#define TW__ANSWER_tw__optional(...)
#define TW__ANSWER_tw__definition(...)
#define TW__ANSWER_tw__value(...)
#define TW__ANSWER_tw__filter(...)
#define TW__ANSWER_tw__predicate(condition)                                                        \
    if (tw__asked == TW__SHOULD_RUN && !condition) return 0;
#define TW__ANSWER_tw__count(count)                                                                \
    if (tw__asked == TW__HOW_MANY_CHUNKS) return count;

#endif
