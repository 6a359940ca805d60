#include <cinttypes>
#include <tickwright.h>
#include <vector>

TW_COMPONENT(Position, "{{name}}.position", (TW_F32, x), (TW_F32, y));
TW_COMPONENT(Velocity, "{{name}}.velocity", (TW_F32, x), (TW_F32, y));

// Keys of `[plugins.{{name}}]` in tickwright.toml.
TW_SETTINGS(Settings, (TW_U32, count, .initial = 100));

// Runs once, when the plugin first joins a world.
TW_SYSTEM(populate, .startup = true,
          TW_CONFIG(Settings, settings), TW_RANDOM(random), TW_SPAWNS(movers, Position, Velocity)) {
    std::vector<Velocity> velocities(settings->count);
    for (Velocity &velocity : velocities) {
        velocity = {tw_random_range(random, -1, 1), tw_random_range(random, -1, 1)};
    }
    // `nullptr` gives each the default position.
    tw_spawn_many(movers, velocities.size(), nullptr, velocities.data());
}

// Called for each batch of `rows` entities, which last moved `dt` seconds ago.
TW_SYSTEM(advance, TW_WRITE(Position, positions), TW_READ(Velocity, velocities)) {
    for (size_t i = 0; i < rows; i++) {
        positions[i].x += velocities[i].x * dt;
        positions[i].y += velocities[i].y * dt;
    }
}

// A query is one batch, so it takes `TW_ALL` to count them.
TW_SYSTEM(report, .tick_divisor = 60, .tick_offset = 1, TW_ALL(movers, TW_WITH(Velocity))) {
    tw_log(TW_INFO, "%zu entities are moving at tick %" PRIu64, movers, tw_tick());
}
