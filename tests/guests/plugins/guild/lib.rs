//! A second scenario, of whole sets, indexes, children, rich fields, timers and hooks. Its twins in
//! `tests/languages` must give the same digest.

use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Tuning {
    /// With more than one page of them, a batch would not do for `rank`.
    #[field(default = 2100)]
    pebbles: u32,
    #[field(default = Element::Frost)]
    feared: Element,
}

#[derive(Field, Clone, Copy, PartialEq)]
#[repr(u8)]
enum Element {
    Plain,
    WildFire,
    Frost,
}

const ELEMENTS: [Element; 3] = [Element::Plain, Element::WildFire, Element::Frost];

#[derive(Field, Clone, Copy)]
#[repr(C)]
struct Rune {
    element: Element,
    power: i32,
    ward: Optional<u16>,
}

#[derive(Component)]
#[component(name = "guild.hero")]
struct Hero {
    #[field(unique)]
    name: Text<8>,
    #[field(index)]
    score: i32,
    #[field(index)]
    team: Element,
}

#[derive(Component)]
#[component(name = "guild.item", replicate = "owner")]
struct Item {
    runes: List<Rune, 2>,
    maker: Optional<Entity>,
    #[field(default = Rune { element: Element::WildFire, power: 5, ward: Optional::some(9) })]
    seal: Rune,
}

#[derive(Component)]
#[component(name = "guild.burning")]
struct Burning {
    timer: Entity,
}

#[derive(Component)]
#[component(name = "guild.pebble")]
struct Pebble {
    weight: u32,
}

#[derive(Component)]
#[component(name = "guild.fame")]
struct Fame {
    points: u32,
}

#[derive(Event)]
#[event(name = "guild.hit", hooks = "pass", wait_ticks = 2)]
struct Hit {
    target: Entity,
    element: Element,
    amount: i32,
}

#[derive(Event)]
#[event(name = "guild.cooled")]
struct Cooled {
    hero: Entity,
}

#[derive(Resource)]
#[resource(name = "guild.board")]
struct Board {
    top: List<Entity, 3>,
    last: Entity,
    middling: u32,
    best_middling: Entity,
    frosty: u32,
    heaviest: u32,
    ghosts: u32,
    power: i32,
}

#[derive(Resource)]
#[resource(name = "guild.totals")]
struct Totals {
    names_taken: u32,
    hits: u32,
    cooled: u32,
    doused: u32,
    burnt: u32,
    lost_power: i32,
    asset_letters: u32,
}

/// The largest that there can be.
#[derive(Resource)]
#[resource(name = "guild.map")]
struct Map {
    tiles: Bytes<1_048_572>,
}

#[system(validator)]
fn check(tuning: Config<Tuning>) -> Result<(), &'static str> {
    if tuning.pebbles > 5000 {
        return Err("that is too many pebbles");
    }
    match assets::read("motto.txt") {
        Some(motto) if motto.is_empty() => Err("the motto is empty"),
        _ => Ok(()),
    }
}

#[system(startup)]
fn scatter(tuning: Config<Tuning>, mut map: ResMut<Map>, mut pebbles: Spawner<Pebble>) {
    pebbles.spawn_many((0..tuning.pebbles).map(|weight| Pebble { weight }));
    _ = map.tiles.extend_from_slice(b"grass");
}

/// Its names are few, so that they are often taken, also twice in one run.
#[system(before = "strike")]
fn recruit(
    names: Index<Hero, { Hero::BY_NAME }>,
    mut random: Random,
    mut totals: ResMut<Totals>,
    mut commands: Commands<(Hero, Item, ChildOf)>,
) {
    for _ in 0..3 {
        let name = format!("h{}", random.below(12));
        if names.get(&*name).is_some() {
            totals.names_taken += 1;
            continue;
        }
        let team = ELEMENTS[random.below(3) as usize];
        let hero = commands.spawn(Hero { name: Text::truncated(&name), score: 0, team });
        let bag = commands.spawn((Item::defaults(), ChildOf { parent: hero }));
        let mut gem = Item { maker: Optional::some(hero), ..Item::defaults() };
        let power = random.below(20) as i32 - 10;
        _ = gem.runes.push(Rune { element: team, power, ward: Optional::NONE });
        _ = gem.runes.push(Rune { element: Element::Frost, power: 1, ward: Optional::some(7) });
        commands.spawn((gem, ChildOf { parent: bag }));
    }
}

#[system]
fn strike(heroes: All<Entity, With<Hero>>, mut random: Random, mut hits: Emitter<Hit>) {
    for target in &heroes {
        let element = ELEMENTS[random.below(3) as usize];
        hits.emit(Hit { target, element, amount: random.below(9) as i32 - 3 });
    }
}

#[system]
fn fear(mut hits: Hook<Hit>, tuning: Config<Tuning>) {
    for hit in &mut hits {
        if hit.element == tuning.feared {
            hit.amount *= 2;
        }
    }
}

/// It misses some hits, for which two ticks of waiting are too few.
#[system(after = "fear", tick_divisor = 4, tick_offset = 0)]
fn shield(mut hits: Hook<Hit>) {
    hits.retain(|hit| {
        hit.amount -= 1;
        hit.amount >= 0
    });
}

#[system(after = "recruit")]
fn suffer(
    hits: Events<Hit>,
    mut heroes: Lookup<&mut Hero>,
    burning: Lookup<&Burning>,
    mut totals: ResMut<Totals>,
    mut timers: Timers<Cooled>,
    mut commands: Commands<(Burning, Fame)>,
) {
    for &Hit { target, element, amount } in &hits {
        totals.hits += 1;
        let Some(score) = heroes.update(target, |hero| {
            hero.score += amount;
            hero.score
        }) else {
            continue;
        };
        let fire = burning.get(target);
        if score > 25 {
            commands.despawn(target);
        } else if element == Element::WildFire && fire.is_none() {
            let timer = timers.start(0.05, Cooled { hero: target });
            commands.insert(target, (Burning { timer }, Fame { points: 1 }));
        } else if element == Element::Frost
            && let Some(fire) = fire
        {
            timers.cancel(fire.timer);
            commands.remove::<(Burning, Fame)>(target);
        }
    }
}

#[system(after = "suffer")]
fn cool(cooled: Events<Cooled>, mut totals: ResMut<Totals>, mut fires: Remover<Burning>) {
    for event in &cooled {
        totals.cooled += 1;
        fires.remove(event.hero);
    }
}

#[system(after = "cool")]
fn mourn(
    fires: Removed<Burning>,
    items: Removed<Item, 3>,
    assets: Events<AssetChanged>,
    mut totals: ResMut<Totals>,
) {
    for fire in fires.iter() {
        *if fire.despawned { &mut totals.burnt } else { &mut totals.doused } += 1;
    }
    for item in items.iter() {
        totals.lost_power += item.value.runes.iter().map(|rune| rune.power).sum::<i32>();
    }
    totals.asset_letters += assets.iter().map(|it| it.name.len() as u32).sum::<u32>();
}

#[system(after = "suffer")]
fn praise(mut heroes: All<(&Hero, Option<&mut Fame>)>) {
    for (hero, fame) in &mut heroes {
        if let Some(fame) = fame {
            fame.points += hero.name.len() as u32;
        }
    }
}

#[system(after = "suffer", tick_divisor = 5, tick_offset = 0)]
fn rank(
    scores: Index<Hero, { Hero::BY_SCORE }>,
    teams: Index<Hero, { Hero::BY_TEAM }>,
    pebbles: All<&Pebble>,
    ghosts: All<(), (With<Pebble>, With<Hero>)>,
    children: Children,
    items: Lookup<&Item>,
    mut board: ResMut<Board>,
) {
    let top = scores.highest(3);
    board.top = top.entities().try_into().unwrap();
    board.last = scores.lowest(1).entities().first().copied().unwrap_or(Entity::NONE);
    board.middling +=
        scores.between(-2..=10, 100).iter().map(|(_, it)| it.name.len() as u32).sum::<u32>();
    let best = scores.between_descending(-2..=10, 1);
    board.best_middling = best.entities().first().copied().unwrap_or(Entity::NONE);
    board.frosty += teams.find(Element::Frost).len() as u32;
    board.heaviest = pebbles.iter().map(|pebble| pebble.weight).max().unwrap_or(0);
    board.ghosts += 1 + ghosts.len() as u32;
    for &hero in top.entities() {
        for bag in children.of(hero) {
            for gem in children.of(bag) {
                for rune in items.get(gem).unwrap().runes.iter() {
                    board.power += rune.power + i32::from(rune.ward.get().unwrap_or(100));
                }
            }
        }
    }
}

plugin!(check, scatter, recruit, strike, fear, shield, suffer, cool, mourn, praise, rank);
