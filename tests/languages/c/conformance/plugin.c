// The twin of `tests/guests/plugins/conformance`, which must give the same digest.

#include <tickwright.h>

TW_SETTINGS(Tuning,
            (TW_U32, ants, .initial = 300),
            // `walk` fails on this tick, unless it is 0.
            (TW_U32, fail_on),
            // Whether `gossip` runs.
            (TW_BOOL, gossip));

TW_COMPONENT(Spot, "colony.spot", .replicate = TW_TO_NEARBY, (TW_I32, x), (TW_I32, y));

TW_COMPONENT(Ant, "colony.ant",
             (TW_U32, food, .initial = 7, .replicate = TW_TO_OWNER),
             (TW_I8, stride),
             (TW_ENTITY, friend));

TW_COMPONENT(Tired, "colony.tired");

// Has a field of each kind that the others lack.
TW_COMPONENT(Diary, "colony.diary",
             (TW_BOOL, open, .initial = true),
             (TW_STRING(12), title),
             (TW_LIST(TW_U16, 4), meals, .was = "days"),
             (TW_BYTES(3), seal),
             (TW_ARRAY(TW_I16, 2), corners),
             (TW_I64, debt),
             (TW_F32, share),
             (TW_F64, weight));

TW_RESOURCE(Totals, "colony.totals",
            (TW_U64, meals),
            (TW_U32, hatched),
            (TW_U32, songs),
            (TW_U32, patrols),
            (TW_U32, neighbours),
            (TW_U32, changes),
            (TW_U32, alarms),
            (TW_U32, answers));

TW_RESOURCE(Runs, "runs", (TW_U32, count));

TW_EVENT(Meal, "colony.meal", (TW_ENTITY, ant), (TW_U16, amount));

TW_SYSTEM(found, .startup = true, .phase = "first",
          TW_CONFIG(Tuning, tuning), TW_RANDOM(random), TW_SPAWNS(ants, Spot, Ant)) {
    Ant ant = Ant_defaults();
    for (uint32_t n = 0; n < tuning->ants; n++) {
        Spot spot;
        spot.x = (int32_t)tw_random_below(random, 100) - 50;
        spot.y = (int32_t)tw_random_below(random, 100) - 50;
        tw_set_integer(ant.stride, (int)(n % 5) - 2);
        ant.friend = tw_spawn(ants, &spot, &ant);
    }
    tw_log(TW_INFO, "the motto has %zu bytes", tw_read_asset("motto.txt").length);
}

TW_SYSTEM(walk, .priority = TW_CRITICAL, .phase = "pre-update", .parallel = true,
          .min_chunk_size = 128,
          TW_ENTITIES(ids), TW_WRITE(Spot, spots), TW_READ(Ant, ants),
          TW_READ_OPTIONAL(Diary, diaries), TW_WITHOUT(Tired),
          TW_CONFIG(Tuning, tuning), TW_RANDOM(random), TW_EMITS(Meal, meals)) {
    if (tuning->fail_on > 0 && tw_tick() == tuning->fail_on) tw_fail("the anthill is flooded");
    for (size_t i = 0; i < rows; i++) {
        spots[i].x += ants[i].stride;
        spots[i].y += diaries ? (int32_t)diaries[i].meals.length : -1;
        if (tw_random_below(random, 16) == 0) {
            uint16_t amount = (uint16_t)(tw_random_below(random, 9) + 1);
            tw_emit(meals, &(Meal){.ant = ids[i], .amount = amount});
        }
    }
}

TW_SYSTEM(eat, .priority = TW_HIGH,
          TW_EVENTS_UP_TO(Meal, meals, 64), TW_LOOKUP_WRITE(Ant, ants),
          TW_RES_WRITE(Totals, totals), TW_INSERTS(Tired, tired)) {
    TW_FOR(meal, meals) {
        Ant ant;
        if (!tw_get(ants, meal->ant, &ant)) continue;
        ant.food += meal->amount;
        tw_set(ants, meal->ant, &ant);
        totals->meals += meal->amount;
        if (ant.food > 20 && tw_get(ants, ant.friend, NULL)) tw_insert(tired, ant.friend, NULL);
    }
}

TW_SYSTEM(rest, .after = "eat", .tick_divisor = 4, .tick_offset = 1, .entity_budget = 10,
          TW_ENTITIES(ids), TW_READ(Ant, ants), TW_WITH(Tired),
          TW_REMOVES(Tired, tired), TW_INSERTS(Diary, diaries), TW_DESPAWNS(despawner)) {
    uint16_t owed_ticks = (uint16_t)(dt / tw_fixed_dt() + 0.5f);
    for (size_t i = 0; i < rows; i++) {
        const Ant *ant = &ants[i];
        if (ant->food > 30) {
            tw_despawn(despawner, ids[i]);
            continue;
        }
        tw_remove(tired, ids[i]);
        Diary diary = Diary_defaults();
        tw_set_text(diary.title, "día %u", ant->food);
        *tw_push(diary.meals) = (uint16_t)ant->food;
        *tw_push(diary.meals) = owed_ticks;
        tw_set_items(diary.seal, 2, (uint8_t[]){1, 255});
        diary.corners[0] = -3;
        diary.corners[1] = ant->stride;
        diary.debt = -(INT64_C(1) << 40) - ant->food;
        diary.share = 0.25f;
        diary.weight = ant->food;
        tw_insert(diaries, ids[i], &diary);
    }
}

TW_SYSTEM(hatch, .after = "rest", TW_SHOULD_RUN(tw_tick() % 3 == 0),
          TW_STATE(Runs, runs), TW_RES_WRITE(Totals, totals), TW_SPAWNS(ants, Spot, Ant)) {
    runs->count++;
    int32_t y = (int32_t)(runs->count % 40);
    Spot brood[] = {{0, y}, {1, y}};
    tw_spawn_many(ants, 2, brood, NULL);
    totals->hatched += 2 + (uint32_t)(tw_tick() % 2);
}

TW_SYSTEM(sing, .priority = TW_LOW, .can_shed = true, .after = "hatch",
          TW_RES_WRITE(Totals, totals)) {
    totals->songs++;
}

TW_SYSTEM(patrol, .after = "sing", .throttled_tick_divisor = 3, .tick_offset = 0,
          TW_ENTITIES(ids), TW_READ(Diary, diaries),
          TW_NEARBY(Ant, others), TW_RES_WRITE(Totals, totals)) {
    Ant_neighbourhoods near = tw_around(others, rows, ids, 6.0, 3);
    for (size_t i = 0; i < rows; i++) {
        totals->patrols += diaries[i].title.length + diaries[i].seal.items[1];
        for (size_t n = near.starts[i]; n < near.starts[i + 1]; n++) {
            totals->neighbours += near.rows[n].food;
        }
    }
}

TW_SYSTEM(notice, .phase = "post-update",
          TW_CHANGED(Ant), TW_EVENTS(tw_critical_overload, alarms), TW_RES_WRITE(Totals, totals)) {
    totals->changes += rows;
    totals->alarms += alarms.length + (tw_overload_level() > TW_LEVEL_NORMAL);
}

TW_SYSTEM(drift, .phase = "last", .chunks = 2, TW_WRITE(Spot, spots), TW_WITH(Tired)) {
    tw_chunk chunk = tw_this_chunk();
    for (size_t i = 0; i < rows; i++) spots[i].x += (int32_t)(chunk.index + chunk.count);
}

TW_SYSTEM(greet, .priority = TW_HIGH, .phase = "last",
          TW_EVENTS(tw_player_joined, joins), TW_EVENTS(tw_player_input, inputs),
          TW_EVENTS(tw_player_left, leaves), TW_EVENTS(tw_answer, answers),
          TW_SPAWNS(ants, Spot, Ant, tw_owner, tw_observer), TW_MESSAGES(messenger), TW_DOOR(door),
          TW_ASKS("pantry", pantry), TW_RES_WRITE(Totals, totals)) {
    TW_FOR(join, joins) {
        tw_spawn(ants, NULL, NULL, &(tw_owner){join->player}, NULL);
        tw_send_text(messenger, join->player, "hello %s %s", tw_text(join->key),
                     tw_text(join->data));
        tw_ask(pantry, (tw_request){
                           .method = "POST",
                           .path = tw_format("/%s", tw_text(join->key)),
                           .body = join->role.items,
                           .body_length = join->role.length,
                           .subject = join->player,
                           .tag = join->epoch + 1,
                       });
    }
    TW_FOR(input, inputs) {
        switch (input->data.length > 0 ? input->data.items[0] : 0) {
        case 'k': tw_kick(door, input->player, "goodbye"); break;
        case 'b': tw_block_drain(door, input->player, true); break;
        case 't': tw_transfer(door, input->player, "east", "luggage"); break;
        default: tw_broadcast(messenger, input->data.length, input->data.items);
        }
    }
    TW_FOR(leave, leaves) {
        tw_broadcast_text(messenger, "%s %s", tw_text(leave->key), tw_text(leave->reason));
    }
    TW_FOR(answer, answers) {
        totals->answers += answer->status + answer->tag;
        tw_send(messenger, answer->subject, answer->body.length, answer->body.items);
    }
}

// Enough look-ups to be cached, and single commands among those for many.
TW_SYSTEM(gossip, .phase = "last", .after = "greet", TW_SHOULD_RUN(tuning->gossip),
          TW_ENTITIES(ids), TW_WITH(Ant), TW_CONFIG(Tuning, tuning), TW_LOOKUP_WRITE(Ant, ants),
          TW_LOOKUP_WRITE(Diary, diaries), TW_SPAWNS(eggs, Ant), TW_RES_WRITE(Totals, totals)) {
    Ant ant, friend;
    for (size_t i = 0; i < rows; i++) {
        if (!tw_get(ants, ids[i], &ant)) continue;
        ant.food = (ant.food + (tw_get(ants, ant.friend, &friend) ? friend.food : 1)) % 29;
        totals->meals += tw_set(ants, ids[i], &ant);
        totals->meals += tw_set(ants, ant.friend, &ant);
        Diary diary;
        if (tw_get(diaries, ids[i], &diary)) {
            tw_set_text(diary.title, "psst");
            tw_set(diaries, ids[i], &diary);
        }
    }
    Ant egg = Ant_defaults();
    egg.friend = tw_spawn(eggs, NULL);
    egg.friend = tw_spawn_many(eggs, 1, &egg).first;
    egg.friend = tw_spawn(eggs, &egg);
    tw_set_many(ants, 1, ids, &egg);
    if (tw_get(ants, ids[0], &ant)) totals->meals += ant.friend % 100;
    Ant_found all = tw_get_many(ants, rows, ids);
    for (size_t i = 0; i < rows; i++) totals->meals += all.rows[i].food;
}
