// The twin of `tests/guests/plugins/guild`: whole sets, indexes, children, rich fields, timers and
// hooks. It must give the same digest.

#include <algorithm>
#include <span>
#include <string>
#include <tickwright.h>
#include <vector>

TW_ENUM(Element, plain, wild_fire, frost);
TW_STRUCT(Rune, (TW_TYPE(Element), element), (TW_I32, power), (TW_OPTIONAL(TW_U16), ward));

TW_SETTINGS(Tuning,
            // With more than one page of them, a batch would not do for `rank`.
            (TW_U32, pebbles, .initial = 2100),
            (TW_TYPE(Element), feared, .initial = Element_frost));

TW_COMPONENT(Hero, "guild.hero",
             (TW_STRING(8), name, .unique = true),
             (TW_I32, score, .index = true),
             (TW_TYPE(Element), team, .index = true));
TW_COMPONENT(Item, "guild.item", .replicate = TW_TO_OWNER,
             (TW_LIST(TW_TYPE(Rune), 2), runes),
             (TW_OPTIONAL(TW_ENTITY), maker),
             (TW_TYPE(Rune), seal, .initial = {Element_wild_fire, 5, TW_SOME(9)}));
TW_COMPONENT(Burning, "guild.burning", (TW_ENTITY, timer));
TW_COMPONENT(Pebble, "guild.pebble", (TW_U32, weight));
TW_COMPONENT(Fame, "guild.fame", (TW_U32, points));

TW_EVENT(Hit, "guild.hit", .hooks = TW_HOOK_PASS, .wait_ticks = 2,
         (TW_ENTITY, target), (TW_TYPE(Element), element), (TW_I32, amount));
TW_EVENT(Cooled, "guild.cooled", (TW_ENTITY, hero));

TW_RESOURCE(Board, "guild.board",
            (TW_LIST(TW_ENTITY, 3), top), (TW_ENTITY, last), (TW_U32, middling),
            (TW_ENTITY, best_middling), (TW_U32, frosty), (TW_U32, heaviest), (TW_U32, ghosts),
            (TW_I32, power));
TW_RESOURCE(Totals, "guild.totals",
            (TW_U32, names_taken), (TW_U32, hits), (TW_U32, cooled), (TW_U32, doused),
            (TW_U32, burnt), (TW_I32, lost_power), (TW_U32, asset_letters));
// The largest that there can be.
TW_RESOURCE(Map, "guild.map", (TW_BYTES(1048572), tiles));

static Element any_element(tw_random *random) { return (Element)tw_random_below(random, 3); }

static tw_entity first_of(Hero_matches heroes) {
    return heroes.length > 0 ? heroes.entities[0] : TW_NO_ENTITY;
}

TW_SYSTEM(check, .validator = true, TW_CONFIG(Tuning, tuning)) {
    if (tuning->pebbles > 5000) tw_fail("that is too many pebbles");
    if (tw_asset_size("motto.txt") == 0) tw_fail("the motto is empty");
}

TW_SYSTEM(scatter, .startup = true, TW_CONFIG(Tuning, tuning), TW_RES_WRITE(Map, map),
          TW_SPAWNS(spawner, Pebble)) {
    std::vector<Pebble> pebbles;
    for (uint32_t i = 0; i < tuning->pebbles; i++) pebbles.push_back({i});
    tw_spawn_many(spawner, pebbles.size(), pebbles.data());
    map->tiles = "grass";
}

// Its names are few, so that they are often taken, also twice in one run.
TW_SYSTEM(recruit, .before = "strike", TW_INDEX(Hero, name, names), TW_RANDOM(random),
          TW_RES_WRITE(Totals, totals), TW_COMMANDS(commands, Hero, Item, tw_child_of)) {
    for (int i = 0; i < 3; i++) {
        std::string name = "h" + std::to_string(tw_random_below(random, 12));
        if (tw_index_get(names, name) != TW_NO_ENTITY) {
            totals->names_taken++;
            continue;
        }
        Hero recruit = {.team = any_element(random)};
        recruit.name = name;
        tw_entity hero = tw_spawn_empty(commands);
        tw_insert(commands.Hero, hero, recruit);

        tw_entity bag = tw_spawn_empty(commands);
        tw_insert(commands.Item, bag, nullptr);
        tw_insert(commands.tw_child_of, bag, tw_child_of{hero});

        Item item = Item_defaults();
        item.maker = {true, hero};
        int32_t power = (int32_t)tw_random_below(random, 20) - 10;
        item.runes.push_back({.element = recruit.team, .power = power});
        *tw_push(item.runes) = {Element_frost, 1, TW_SOME(7)};
        tw_entity gem = tw_spawn_empty(commands);
        tw_insert(commands.Item, gem, &item);
        tw_insert(commands.tw_child_of, gem, tw_child_of{bag});
    }
}

TW_SYSTEM(strike, TW_ALL(heroes, TW_ENTITIES(ids), TW_WITH(Hero)), TW_RANDOM(random),
          TW_EMITS(Hit, hits)) {
    for (size_t i = 0; i < heroes; i++) {
        Element element = any_element(random);
        tw_emit(hits, Hit{ids[i], element, (int32_t)tw_random_below(random, 9) - 3});
    }
}

TW_SYSTEM(fear, TW_HOOK(Hit, hits), TW_CONFIG(Tuning, tuning)) {
    for (Hit &hit : hits) {
        if (hit.element == tuning->feared) hit.amount *= 2;
    }
}

// It misses some hits, for which two ticks of waiting are too few.
TW_SYSTEM(shield, .after = "fear", .tick_divisor = 4, .tick_offset = 0, TW_HOOK(Hit, hits)) {
    for (size_t i = 0; i < hits.length; i++) {
        hits.items[i].amount--;
        hits.cancelled[i] = hits.items[i].amount < 0;
    }
}

TW_SYSTEM(suffer, .after = "recruit", TW_EVENTS(Hit, hits), TW_LOOKUP_WRITE(Hero, heroes),
          TW_LOOKUP(Burning, burning), TW_RES_WRITE(Totals, totals), TW_TIMERS(Cooled, timers),
          TW_COMMANDS(commands, Burning, Fame)) {
    TW_FOR(hit, hits) {
        totals->hits++;
        Hero hero;
        if (!tw_get(heroes, hit->target, &hero)) continue;
        hero.score += hit->amount;
        tw_set(heroes, hit->target, &hero);

        Burning fire;
        bool is_burning = tw_get(burning, hit->target, &fire);
        if (hero.score > 25) {
            tw_despawn(commands.despawner, hit->target);
        } else if (hit->element == Element_wild_fire && !is_burning) {
            tw_entity timer = tw_start_timer(timers, 0.05, Cooled{hit->target});
            tw_insert(commands.Burning, hit->target, Burning{timer});
            tw_insert(commands.Fame, hit->target, Fame{1});
        } else if (hit->element == Element_frost && is_burning) {
            tw_cancel_timer(timers, fire.timer);
            tw_remove(commands.Burning, hit->target);
            tw_remove(commands.Fame, hit->target);
        }
    }
}

TW_SYSTEM(cool, .after = "suffer", TW_EVENTS(Cooled, cooled), TW_RES_WRITE(Totals, totals),
          TW_REMOVES(Burning, fires)) {
    for (const Cooled &event : cooled) {
        totals->cooled++;
        tw_remove(fires, event.hero);
    }
}

TW_SYSTEM(mourn, .after = "cool", TW_REMOVALS(Burning, fires), TW_REMOVALS_UP_TO(Item, items, 3),
          TW_EVENTS(tw_asset_changed, assets), TW_RES_WRITE(Totals, totals)) {
    for (size_t i = 0; i < fires.length; i++) {
        if (fires.despawned[i]) {
            totals->burnt++;
        } else {
            totals->doused++;
        }
    }
    for (size_t i = 0; i < items.length; i++) {
        TW_FOR(rune, items.rows[i].runes) totals->lost_power += rune->power;
    }
    TW_FOR(asset, assets) totals->asset_letters += asset->name.length;
}

TW_SYSTEM(praise, .after = "suffer",
          TW_ALL(count, TW_READ(Hero, heroes), TW_WRITE_OPTIONAL(Fame, fame))) {
    for (size_t i = 0; i < count; i++) {
        if (has_fame[i]) fame[i].points += heroes[i].name.length;
    }
}

static int32_t power_in(tw_entity bag, tw_child_of_by_parent children, Item_lookup items) {
    int32_t power = 0;
    tw_child_of_matches gems = tw_children_of(children, bag);
    for (size_t i = 0; i < gems.length; i++) {
        Item gem;
        if (!tw_get(items, gems.entities[i], &gem)) tw_fail("a gem is no item");
        for (const Rune &rune : gem.runes) power += rune.power + (rune.ward ? rune.ward.value : 100);
    }
    return power;
}

TW_SYSTEM(rank, .after = "suffer", .tick_divisor = 5, .tick_offset = 0,
          TW_INDEX(Hero, score, scores), TW_INDEX(Hero, team, teams),
          TW_ALL(pebble_count, TW_READ(Pebble, pebbles)),
          TW_ALL(ghosts, TW_WITH(Pebble), TW_WITH(Hero)), TW_CHILDREN(children),
          TW_LOOKUP(Item, items), TW_RES_WRITE(Board, board)) {
    Hero_matches top = tw_index_highest(scores, 3);
    board->top.assign({top.entities, top.length});
    board->last = first_of(tw_index_lowest(scores, 1));
    Hero_matches middling = tw_index_between(scores, -2, 10, 100);
    for (size_t i = 0; i < middling.length; i++) board->middling += middling.rows[i].name.length;
    board->best_middling = first_of(tw_index_between_descending(scores, -2, 10, 1));
    board->frosty += tw_index_find(teams, Element_frost).length;
    board->heaviest = 0;
    for (const Pebble &pebble : std::span(pebbles, pebble_count)) {
        board->heaviest = std::max(board->heaviest, pebble.weight);
    }
    board->ghosts += 1 + ghosts;
    for (size_t i = 0; i < top.length; i++) {
        tw_child_of_matches bags = tw_children_of(children, top.entities[i]);
        for (size_t j = 0; j < bags.length; j++) {
            board->power += power_in(bags.entities[j], children, items);
        }
    }
}
