// One parameter for all commands on several components.

#ifndef TICKWRIGHT_COMMANDS_H
#define TICKWRIGHT_COMMANDS_H

#include "world.h"

/// `TW_COMMANDS(name, A, B...)` gives a struct. `name.A` is an `A_commands`, which is both an
/// inserter and a remover, and `name.despawner` is a `tw_despawner`.
///
///     tw_entity hero = tw_spawn_empty(commands);
///     tw_insert(commands.Health, hero, NULL);
///     tw_remove(commands.Stunned, ally);
///     tw_despawn(commands.despawner, foe);
#define TW_COMMANDS(name, ...) TW__COMMANDS(__COUNTER__, name, __VA_ARGS__)

/// Spawns an entity with no components. The inserts on its id that follow at once apply with it, as
/// one spawn.
#define tw_spawn_empty(commands) tw__spawn((commands).tw__spawner, NULL)

// The counter gives each parameter a struct of its own.
#define TW__COMMANDS(number, ...) TW__COMMANDS_(TW__COMMANDS_TAG(number), __VA_ARGS__)
#define TW__COMMANDS_TAG(number) struct tw__commands_##number

// The struct is one pointer to each port, in the order of the accesses.
#define TW__COMMANDS_(Type, name, ...)                                                             \
    (                                                                                              \
        tw__definition,                                                                            \
        Type {                                                                                     \
            tw__port *tw__spawner;                                                                 \
            tw_despawner despawner;                                                                \
            TW__EACH(TW__DROP, TW__COMMANDS_MEMBER, __VA_ARGS__)                                   \
        },                                                                                         \
        ~, ~, .usage = TW__NOTHING),                                                               \
        (tw__value, Type, name,                                                                    \
         ((Type){tw__at, {tw__at + 1}, TW__EACH_WITH(Type, TW__COMMANDS_PORTS, __VA_ARGS__)}),     \
         .usage = TW__SPAWNS, .bundle = (const tw__type *const[]){NULL}),                          \
        (tw__filter, ~, ~, ~, .usage = TW__DESPAWNS)                                               \
            TW__EACH(TW__DROP, TW__COMMANDS_ACCESSES, __VA_ARGS__)

#define TW__COMMANDS_MEMBER(T) T##_commands T;
#define TW__COMMANDS_PORTS(Type, T, ...)                                                           \
    {{TW__PORT_AT(Type, T.port)}, TW__PORT_AT(Type, T.removable)},
#define TW__PORT_AT(Type, member) tw__at + offsetof(Type, member) / sizeof(tw__port *)
#define TW__COMMANDS_ACCESSES(T)                                                                   \
    , (tw__filter, ~, ~, ~, .usage = TW__INSERTS, .type = &tw__type_##T),                          \
        (tw__filter, ~, ~, ~, .usage = TW__REMOVES, .type = &tw__type_##T)

#endif
