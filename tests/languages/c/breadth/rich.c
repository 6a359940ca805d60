// Checks what the guild scenario does not show of rich fields, indexes, whole sets and their kin.

#include <tickwright.h>

// `plugin.c` gives its verdict before this tick.
enum { VERDICT_TICK = 25, CHECKS = 25, CRATES = 3 };

TW_RESOURCE(Result, "breadth.result", (TW_U32, passed, .required = true));
TW_RESOURCE(Tally, "breadth.rich-tally", (TW_U32, checks));

// Needs a parameter `tally`.
#define CHECK(...) ((__VA_ARGS__) ? (void)tally->checks++ : tw_fail("not so: %s", #__VA_ARGS__))

TW_ENUM(Size, short, (x_large, .name = "x-large"), (n2nd, .name = "2nd"));
TW_STRUCT(Point, (TW_F32, x), (TW_F32, top_y, .name = "top-y"));
TW_STRUCT(Inner, (TW_U8, small), (TW_ARRAY(TW_OPTIONAL(TW_TYPE(Size)), 2), sizes), (TW_U64, wide));
TW_STRUCT(Outer, (TW_LIST(TW_OPTIONAL(TW_TYPE(Inner)), 2), inners), (TW_STRING(3), label));

TW_RESOURCE(Deep, "breadth.deep",
            (TW_OPTIONAL(TW_TYPE(Outer)), outer,
             .initial = TW_SOME({{1, {TW_SOME({7, {{0}, TW_SOME(Size_n2nd)}, UINT64_MAX})}},
                                 TW_TEXT("abc")})));
TW_RESOURCE(Huge, "breadth.huge", (TW_BYTES(1048572), bytes, .initial = TW_TEXT("seed")));

TW_COMPONENT(Crate, "breadth.crate",
             (TW_STRING(5), label, .name = "crate-label", .unique = true),
             (TW_TYPE(Size), size, .index = true),
             (TW_TYPE(Point), corner, .initial = {1, 2}, .index = true),
             (TW_ARRAY(TW_I16, 2), cell, .index = true));
TW_COMPONENT(Sealed, "breadth.sealed");
// The largest that there can be, which fills the buffer of commands.
TW_COMPONENT(Cargo, "breadth.cargo", (TW_BYTES(16380), load, .initial = TW_TEXT("hay")));
TW_COMPONENT(Lid, "breadth.lid", (TW_OPTIONAL(TW_U32), hinge));

TW_EVENT(Knock, "breadth.knock", .hooks = TW_HOOK_DROP);
TW_EVENT(Alarm, "breadth.alarm", (TW_U32, number, .initial = 6));

TW_SYSTEM(stack_crates, .startup = true, TW_COMMANDS(commands, Crate, Sealed, Cargo, Lid),
          TW_INDEX(Crate, label, labels), TW_RES(Deep, deep), TW_RES_WRITE(Huge, huge),
          TW_RES_WRITE(Tally, tally)) {
    const Inner *inner = &deep->outer.value.inners.items[0].value;
    CHECK(inner->small == 7 && inner->wide == UINT64_MAX && !inner->sizes[0].present);
    CHECK(inner->sizes[1].value == Size_n2nd && tw_text_is(deep->outer.value.label, "abc"));
    CHECK(tw_text_is(huge->bytes, "seed"));
    huge->bytes.length = tw_capacity(huge->bytes);
    huge->bytes.items[huge->bytes.length - 1] = 9;

    tw_entity last = TW_NO_ENTITY;
    for (unsigned i = 0; i < CRATES; i++) {
        Crate crate = Crate_defaults();
        tw_set_text(crate.label, "box-%u", i);
        crate.size = (Size)i;
        crate.cell[1] = (int16_t)i;
        last = tw_spawn_empty(commands);
        if (i == 0) tw_insert(commands.Cargo, last, NULL);
        tw_insert(commands.Crate, last, &crate);
        if (i > 0) tw_insert(commands.Sealed, last, NULL);
        tw_insert(commands.Lid, last, NULL);
    }
    CHECK(tw_index_get(labels, "box-2") == last && tw_index_find(labels, "box-2").length == 0);
}

TW_SYSTEM(search_crates, TW_SHOULD_RUN(tw_tick() == 2), TW_INDEX(Crate, label, labels),
          TW_INDEX(Crate, size, sizes), TW_LOOKUP_WRITE(Crate, crates), TW_LOOKUP_WRITE(Lid, lids),
          TW_RES_WRITE(Tally, tally)) {
    // The field holds five bytes, in a struct with room for eight.
    CHECK(!tw_index_get(labels, "box-10") && tw_index_find(labels, "box-10").length == 0);
    Crate_matches range = tw_index_between_descending(labels, "box-1", "z", 9);
    CHECK(range.length == 2 && range.rows[0].size == Size_n2nd && range.rows[1].corner.top_y == 2);
    CHECK(tw_index_get(labels, range.rows[1].label) == range.entities[1]);
    int draws = 0;
    CHECK(tw_index_get(sizes, (draws++, Size_x_large)) == range.entities[1] && draws == 1);

    Crate renamed = range.rows[0];
    tw_set_text(renamed.label, "new");
    tw_set(crates, range.entities[0], &renamed);
    // As a key, `renamed.label` still has the end of the old text beyond its length.
    CHECK(tw_index_get(labels, renamed.label) == range.entities[0] &&
          !tw_index_get(labels, "box-2"));

    Lid lid = {.hinge = {false, 5}};
    CHECK(tw_set(lids, range.entities[0], &lid) && tw_get(lids, range.entities[0], &lid));
    CHECK(lid.hinge.value == 0);
}

TW_SYSTEM(locate_crates, TW_SHOULD_RUN(tw_tick() == 1), TW_INDEX(Crate, cell, cells),
          TW_INDEX(Crate, corner, corners), TW_RES_WRITE(Tally, tally)) {
    Crate_matches found = tw_index_find(cells, (int16_t[]){0, 1});
    CHECK(found.length == 1 && found.rows[0].size == Size_x_large);
    CHECK(tw_index_get(cells, found.rows[0].cell) == found.entities[0]);
    CHECK(tw_index_find(corners, (Point){1, 2}).length == CRATES &&
          !tw_index_get(corners, (Point){2, 1}));
}

TW_SYSTEM(survey_crates, TW_SHOULD_RUN(tw_tick() == 3 && open == 1),
          TW_ALL(open, TW_WITH(Crate), TW_WITHOUT(Sealed)),
          TW_ALL(count, TW_SNAPSHOT(Crate, crates), TW_READ_OPTIONAL(Sealed, seals),
                 TW_SNAPSHOT_OPTIONAL(Cargo, cargo)),
          TW_RES(Huge, huge), TW_RES_WRITE(Tally, tally)) {
    CHECK(count == CRATES && rows == 0);
    for (size_t i = 0; i < count; i++) {
        bool is_first = crates[i].size == Size_short;
        CHECK(has_seals[i] != is_first && has_cargo[i] == is_first &&
              tw_text_is(cargo[i].load, is_first ? "hay" : ""));
    }
    CHECK(huge->bytes.length == 1048572 && huge->bytes.items[1048571] == 9);
}

// The ports after a query that is only counted keep their places.
TW_SYSTEM(count_cargo, TW_SHOULD_RUN(tw_tick() == 3), TW_WITH(Cargo),
          TW_ALL(count, TW_ENTITIES(ids), TW_WITH(Sealed)), TW_RES_WRITE(Tally, tally)) {
    CHECK(rows == 1 && count == 2 && ids[0] != ids[1]);
}

TW_SYSTEM(unseal, TW_SHOULD_RUN(tw_tick() == 5), TW_INDEX(Crate, size, sizes),
          TW_COMMANDS(commands, Sealed), TW_EMITS(Knock, knocks), TW_TIMERS(Alarm, alarms)) {
    Crate_matches sealed = tw_index_highest(sizes, 2);
    tw_remove(commands.Sealed, sealed.entities[0]);
    tw_despawn(commands.despawner, sealed.entities[1]);
    tw_emit_many(knocks, 3, NULL);
    tw_cancel_timer(alarms, tw_start_timer(alarms, 0.1, &(Alarm){1}));
    tw_start_timer(alarms, 0.1, NULL);
}

TW_SYSTEM(muffle, .after = "unseal", TW_HOOK(Knock, knocks), TW_SHOULD_RUN(knocks.length > 0)) {
    knocks.cancelled[1] = true;
}

TW_SYSTEM(hear_knocks, .after = "muffle", TW_EVENTS(Knock, knocks),
          TW_SHOULD_RUN(knocks.length > 0), TW_RES_WRITE(Tally, tally)) {
    CHECK(knocks.length == 2);
}

TW_SYSTEM(hear_alarms, TW_EVENTS(Alarm, alarms), TW_SHOULD_RUN(alarms.length > 0),
          TW_RES_WRITE(Tally, tally)) {
    CHECK(alarms.length == 1 && alarms.items[0].number == 6);
    CHECK(tw_tick() == 11);
}

TW_SYSTEM(miss_seals, TW_REMOVALS(Sealed, lost), TW_SHOULD_RUN(lost.length > 0),
          TW_RES_WRITE(Tally, tally)) {
    CHECK(lost.length == 2 && !lost.despawned[0] && lost.despawned[1]);
    CHECK(lost.entities[0] != lost.entities[1] && tw_dropped(lost) == 0);
}

TW_SYSTEM(rich_verdict, TW_SHOULD_RUN(tw_tick() == VERDICT_TICK), TW_RES(Tally, tally),
          TW_RES_WRITE(Result, result)) {
    // A system that never ran would otherwise go unnoticed.
    if (tally->checks != CHECKS) tw_fail("%u checks ran, and not %d", tally->checks, CHECKS);
    result->passed += tally->checks;
}
