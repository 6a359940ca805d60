// Uses the parts of the SDK that the conformance scenario does not, and checks what comes of them.

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <tickwright.h>

enum { MARKERS = 10, PINGS = 300, VERDICT_TICK = 20, CHECKS = 40 };

TW_RESOURCE(Result, "breadth.result", .replicate = TW_TO_EVERYBODY, (TW_U32, passed));
TW_RESOURCE(Tally, "breadth.tally", (TW_U32, checks));

// Needs a parameter `tally`.
#define CHECK(...) ((__VA_ARGS__) ? (void)tally->checks++ : tw_fail("not so: %s", #__VA_ARGS__))

TW_SETTINGS(Tuning,
            (TW_STRING(16), greeting, .initial = TW_TEXT("hello")),
            (TW_STRING(16), farewell, .initial = TW_TEXT("adiós")),
            (TW_LIST(TW_U8, 4), lucky));

TW_COMPONENT(Place, "breadth.place", (TW_F32, x), (TW_F32, y));
TW_COMPONENT(Marker, "breadth.marker",
             (TW_U32, number),
             (TW_U8, top_speed, .name = "top-speed", .initial = 9, .was = "speed, pace"));
// A narrower view of the same component.
TW_COMPONENT(Speed, "breadth.marker", (TW_U8, value, .name = "top-speed", .required = true));
TW_COMPONENT(Charm, "breadth.charm", (TW_U32, power, .initial = 4));
TW_COMPONENT(Flag, "breadth.flag", .replicate = TW_TO_EVERYBODY);
TW_COMPONENT(Visits, "breadth.visits",
             (TW_U32, piped), (TW_U32, squared), (TW_U32, near), (TW_U32, far), (TW_F32, owed),
             (TW_U32, idle), (TW_U32, full), (TW_U32, pings));

TW_RESOURCE(Nested, "breadth.nested",
            (TW_ARRAY(TW_ARRAY(TW_F32, 3), 2), grid, .initial = {{1, 2, 3}, {4, 5, 6}}),
            (TW_LIST(TW_STRING(4), 3), words),
            (TW_LIST(TW_U64, MARKERS / 5), wide, .initial = {1, {UINT64_MAX}}),
            (TW_ARRAY(TW_BYTES(2), 2), pairs),
            (TW_I8, small));
TW_RESOURCE(Clock, "breadth.clock", (TW_U32, ticks), (TW_U32, rare_runs));
TW_RESOURCE(Cast, "breadth.cast",
            (TW_ARRAY(TW_ENTITY, MARKERS), markers), (TW_ENTITY, cave), (TW_ENTITY, bat));
TW_RESOURCE(Era, "breadth.era", (TW_U32, number));

TW_EVENT(Ping, "breadth.ping", (TW_U32, number, .initial = 77));
TW_EVENT(Bell, "breadth.bell");

// The markers stand in a row, one apart.
static tw_spawned spawn_markers(TW_SPAWNER(Place, Marker, Visits) spawner) {
    Place places[MARKERS];
    Marker markers[MARKERS];
    for (uint32_t i = 0; i < MARKERS; i++) {
        places[i] = (Place){.x = (float)i};
        markers[i] = Marker_defaults();
        markers[i].number = i;
    }
    return tw_spawn_many(spawner, MARKERS, places, markers, NULL);
}

TW_SYSTEM(stage, .startup = true, .phase = "first", TW_RES_WRITE(Cast, cast),
          TW_SPAWNS(markers, Place, Marker, Visits), TW_SPAWNS(eyes, Place, tw_observer),
          TW_SPAWNS(realms, tw_realm), TW_SPAWNS(bats, Place, Visits, tw_in_realm),
          TW_INSERTS(Charm, charms), TW_INSERTS(Flag, flags)) {
    tw_spawned spawned = spawn_markers(markers);
    for (size_t i = 0; i < MARKERS; i++) cast->markers[i] = tw_spawned_id(spawned, i);
    tw_spawn(eyes, NULL, NULL);
    cast->cave = tw_spawn(realms, &(tw_realm){.divisor = 4, .kind = TW_TEXT("cave")});
    cast->bat = tw_spawn(bats, NULL, NULL, &(tw_in_realm){cast->cave});
    tw_insert_many(charms, 2, cast->markers, NULL);
    tw_insert_many(flags, 4, cast->markers, NULL);
}

// A new world has no old data, so this must not run, either as a migration or as a system.
TW_SYSTEM(begin_era, .migration = true, TW_RES_WRITE(Era, era)) { era->number = 2; }

TW_SYSTEM(basics, .startup = true, TW_CONFIG(Tuning, tuning), TW_RES_WRITE(Nested, nested),
          TW_RANDOM(first), TW_RANDOM(second), TW_RES_WRITE(Tally, tally)) {
    CHECK(tw_text_is(tuning->greeting, "good morning") && !tw_text_is(tuning->greeting, "good"));
    CHECK(strcmp(tw_text(tuning->farewell), "adiós") == 0);
    unsigned sum = 0;
    TW_FOR(number, tuning->lucky) sum += *number;
    TW_FOR(number, tuning->lucky) {
        sum += 100;
        break;
    }
    CHECK(sum == 108 && tw_capacity(tuning->lucky) == 4);

    CHECK(nested->grid[1][2] == 6 && nested->wide.items[0] == UINT64_MAX);
    tw_set_text(*tw_push(nested->words), "%s", "four");
    *tw_push(nested->wide) = 5;
    tw_set_text(nested->pairs[1], "ab");
    tw_set_integer(nested->small, -128);

    tw_random known = {0};
    CHECK(tw_random_bits(&known) == 0xe220a8397b1dcdaf);
    CHECK(tw_random_unit(&known) == (float)0x6e789e / (1 << 24));
    CHECK((first->state ^ second->state) == 1);
    float drawn = tw_random_range(first, 2, 3);
    CHECK(drawn >= 2 && drawn <= 3 && tw_random_chance(first, 1) && !tw_random_chance(first, 0));

    CHECK(tw_asset_size("map.txt") == 15 && tw_asset_size("absent.txt") == -1);
    CHECK(strcmp(tw_read_asset("map.txt").items, "wall floor door") == 0);
    CHECK(strcmp(tw_read_asset_range("map.txt", 5, 5).items, "floor") == 0);
    CHECK(tw_read_asset_range("map.txt", 11, 99).length == 4 && !tw_read_asset("absent.txt").items);

    CHECK(tw_multiplier() == 1 && tw_fixed_dt() == 1.0f / 60 && rows == 0);
    CHECK(strlen(tw_format("%0999d", 1)) == 999);
    tw_log(TW_DEBUG, "a stray byte, \xff, is no fault");
}

// Scratch memory is used again by every call, which must not harm what `printf` keeps.
TW_SYSTEM(scribble, .tick_divisor = 8, .tick_offset = 0, .fuel_budget = 100000000) {
    for (size_t bytes = 16; bytes <= 1 << 20; bytes *= 2) {
        unsigned char *memory = tw_scratch(bytes, 1);
        assert(memory[0] == 0 && memory[bytes - 1] == 0 && (uintptr_t)memory % 16 == 0);
        memset(memory, 0xff, bytes);
    }
    int printed = printf("scribbled\n");
    assert(printed == 10);
}

TW_SYSTEM(count_ticks, .name = "count-ticks", .before = "compare, verdict",
          TW_RES_WRITE(Clock, clock)) {
    clock->ticks++;
}

TW_SYSTEM(rarely, .after = "count-ticks", TW_RES_WRITE(Clock, clock),
          TW_SHOULD_RUN(clock->ticks % 5 == 0 && dt > 0)) {
    clock->rare_runs++;
}

TW_SYSTEM(compare, .requires = "count-ticks", TW_RES(Clock, now), TW_RES_SNAPSHOT(Clock, before),
          TW_RES_WRITE(Tally, tally), TW_SHOULD_RUN(tw_tick() == 3)) {
    CHECK(now->ticks == 4 && before->ticks == 3);
}

TW_SYSTEM(rewrite, TW_SHOULD_RUN(tw_tick() == 2), TW_RES(Cast, cast),
          TW_LOOKUP_WRITE(Speed, speeds), TW_LOOKUP_SNAPSHOT(Marker, old),
          TW_RES_WRITE(Tally, tally)) {
    tw_entity ids[] = {cast->markers[3], cast->cave, cast->markers[4]};
    CHECK(tw_set_many(speeds, 3, ids, (Speed[]){{30}, {0}, {40}}) == 2);
    Speed_found found = tw_get_many(speeds, 3, ids);
    CHECK(found.found[0] && !found.found[1] && found.rows[2].value == 40);
    CHECK(!tw_set(speeds, TW_NO_ENTITY, &(Speed){1}));
    Marker marker;
    CHECK(tw_get(old, ids[0], &marker) && marker.number == 3 && marker.top_speed == 9);
}

TW_SYSTEM(search, TW_SHOULD_RUN(tw_tick() == 4), TW_RES(Cast, cast), TW_NEARBY(Marker, markers),
          TW_NEARBY_SNAPSHOT(Place, places), TW_RES_WRITE(Tally, tally)) {
    Marker_neighbourhoods near =
        tw_near(markers, TW_NO_ENTITY, 2, (tw_point[]){{.x = 500}, {.x = 3.25}}, 1, 8);
    CHECK(near.length == 2 && near.starts[1] == 0 && near.starts[2] == 2);
    CHECK(near.entities[0] == cast->markers[3] && near.offsets[1][0] == 0.75f);
    CHECK(near.rows[0].top_speed == 30 && near.rows[1].number == 4);
    Place_neighbourhoods inside = tw_near(places, cast->cave, 1, &(tw_point){0}, 5, 8);
    CHECK(inside.length == 1 && inside.entities[0] == cast->bat);
}

TW_SYSTEM(enchant, .parallel = true, .chunks_per_worker = 2.5, TW_SHOULD_RUN(tw_tick() == 2),
          TW_SNAPSHOT(Marker, markers), TW_WRITE_OPTIONAL(Charm, charms),
          TW_SNAPSHOT_OPTIONAL(Flag, flags)) {
    for (size_t i = 0; i < rows; i++) {
        assert((flags != NULL) == (markers[i].number < 4));
        if (charms) charms[i].power += markers[i].number + 1;
    }
}

TW_SYSTEM(ring, TW_SHOULD_RUN(tw_tick() == 5), TW_EMITS(Ping, pings), TW_EMITS(Bell, bells)) {
    for (uint32_t i = 0; i < PINGS - 2; i++) tw_emit(pings, &(Ping){i});
    tw_emit_many(pings, 1, (Ping[]){{PINGS - 2}});
    tw_emit(pings, NULL);
    tw_emit(bells, NULL);
    tw_emit_many(bells, 2, NULL);
}

TW_SYSTEM(listen, TW_EVENTS(Ping, pings), TW_EVENTS(Bell, bells), TW_SHOULD_RUN(bells.length > 0),
          TW_RES_WRITE(Tally, tally)) {
    uint32_t in_order = 0, rung = 0;
    while (in_order < pings.length && pings.items[in_order].number == in_order) in_order++;
    TW_FOR(bell, bells) rung++;
    CHECK(pings.length == PINGS && in_order == PINGS - 1 && pings.items[in_order].number == 77);
    CHECK(rung == 3 && tw_dropped(pings) == 0);
}

TW_SYSTEM(overhear, .parallel = true, .min_chunk_size = 2, TW_WRITE(Visits, visits),
          TW_EVENTS(Ping, pings)) {
    for (size_t i = 0; i < rows; i++) visits[i].pings += tw_events_of_run(pings).length;
}

TW_SYSTEM(pipe, TW_RES(Clock, clock), TW_CHUNKS(clock->ticks == 7 ? 3 : 0),
          TW_WRITE(Visits, visits)) {
    for (size_t i = 0; i < rows; i++) visits[i].piped += tw_this_chunk().count;
}

TW_SYSTEM(square, .checkerboard = true, TW_SHOULD_RUN(tw_tick() == 6), TW_WRITE(Visits, visits)) {
    for (size_t i = 0; i < rows; i++) visits[i].squared++;
}

TW_SYSTEM(close_by, .tiers = TW_TIER(0) | TW_TIER(1), .cell_amortize = 2,
          TW_WRITE(Visits, visits)) {
    for (size_t i = 0; i < rows; i++) {
        visits[i].near++;
        visits[i].owed = dt;
    }
}

TW_SYSTEM(far_off, .tiers = TW_TIER(3), .entity_budget = 1, .deferral = TW_DROP,
          TW_WRITE(Visits, visits)) {
    for (size_t i = 0; i < rows; i++) visits[i].far++;
}

TW_SYSTEM(idle, .realms = "cave, attic", TW_WRITE(Visits, visits)) {
    for (size_t i = 0; i < rows; i++) visits[i].idle++;
}

TW_SYSTEM(tireless, .realms = "cave", .realm_rate = TW_FULL_RATE, TW_WRITE(Visits, visits)) {
    for (size_t i = 0; i < rows; i++) visits[i].full++;
}

TW_SYSTEM(tidy, TW_SHOULD_RUN(tw_tick() == 10), TW_RES(Cast, cast), TW_REMOVES(Flag, flags),
          TW_DESPAWNS(despawner), TW_MESSAGES(messenger)) {
    tw_remove_many(flags, 2, cast->markers);
    tw_despawn_many(despawner, 2, &cast->markers[MARKERS - 2]);
    // They are not players, so this comes to nothing.
    tw_send_many(messenger, 2, cast->markers, 2, "hi");
}

// The host refuses the plugin if these views are not of its own data.
TW_SYSTEM(nobody_comes, TW_READ(tw_player, players), TW_EVENTS(tw_transfer_failed, failures),
          TW_EVENTS(tw_drain_started, drains)) {
    assert(players && rows + failures.length == 0 && drains.length > 0);
}

TW_SYSTEM(verdict, .phase = "last", TW_SHOULD_RUN(tw_tick() == VERDICT_TICK), TW_RES(Cast, cast),
          TW_RES(Nested, nested), TW_RES(Clock, clock), TW_RES(Era, era),
          TW_LOOKUP(Visits, visits), TW_LOOKUP(Charm, charms), TW_LOOKUP(Flag, flags),
          TW_LOOKUP(tw_realm, realms), TW_RES_WRITE(Tally, tally), TW_RES_WRITE(Result, result)) {
    CHECK(nested->words.length == 1 && tw_text_is(nested->words.items[0], "four"));
    CHECK(nested->wide.length == 2 && nested->wide.items[1] == 5);
    CHECK(tw_text_is(nested->pairs[1], "ab") && nested->small == -128);
    CHECK(clock->rare_runs == 4);
    CHECK(era->number == 0);
    CHECK(tw_real_time_ns() <= 1000000000 / 60 + 1 && tw_utc_us() > 0);

    Charm charm;
    CHECK(tw_get(charms, cast->markers[1], &charm) && charm.power == 6);
    CHECK(!tw_get(flags, cast->markers[1], NULL) && tw_get(flags, cast->markers[2], NULL));
    CHECK(!tw_get(visits, cast->markers[MARKERS - 1], NULL));
    tw_realm cave;
    CHECK(tw_get(realms, cast->cave, &cave) && tw_text_is(cave.kind, "cave"));

    Visits marker, bat;
    CHECK(tw_get(visits, cast->markers[0], &marker) && tw_get(visits, cast->bat, &bat));
    CHECK(marker.pings == PINGS && marker.piped == 3 && marker.squared == 1);
    CHECK(marker.near == VERDICT_TICK / 2 && (int)(marker.owed / tw_fixed_dt() + 0.5f) == 2);
    CHECK(marker.far == 0 && bat.far > 0 && bat.near == 0);
    CHECK(marker.idle == 0 && bat.idle == VERDICT_TICK / 4 && bat.full == VERDICT_TICK);

    // A system that never ran would otherwise go unnoticed.
    if (tally->checks != CHECKS) tw_fail("%u checks ran, and not %d", tally->checks, CHECKS);
    result->passed = tally->checks;
}
