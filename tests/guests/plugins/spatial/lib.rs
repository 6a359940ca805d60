//! Tiers, amortisation, searches by distance and realms, on entities that tests place by event.

use tickwright_sdk::prelude::*;

#[derive(Component, Clone, Copy)]
#[component(name = "position")]
struct Position {
    x: f64,
    y: f64,
    /// Added to `x` on every tick.
    drift: f64,
}

/// Ticks of `dt` that each system has given the entity, and the turns that they came in.
macro_rules! clocks {
    ($($name:ident $text:literal)*) => {$(
        #[derive(Component)]
        #[component(name = $text)]
        struct $name {
            ticks: u32,
            turns: u32,
        }

        impl $name {
            fn advance(mut query: Query<&mut Self>) {
                let ticks = (query.dt() * 60.0).round() as u32;
                for clock in &mut query {
                    *clock = Self { ticks: clock.ticks + ticks, turns: clock.turns + 1 };
                }
            }
        }
    )*};
}

clocks!(Lod "lod" Inner "inner" Follows "follows" Full "full" Dungeon "dungeon" Main "main");

#[derive(Component)]
#[component(name = "seen")]
struct Seen {
    fresh: List<Entity, 8>,
    at_tick_start: List<Entity, 8>,
    first_offset: [f32; 3],
    first_drift: f64,
}

#[derive(Event)]
#[event(name = "place")]
struct Place {
    /// As bits, since JSON has no NaN.
    at: [u64; 2],
    drift: f64,
    realm: Entity,
    observer: bool,
    #[field(default = 1)]
    count: u32,
}

#[derive(Event)]
#[event(name = "order")]
struct Order {
    verb: Text<8>,
    target: Entity,
    realm: Entity,
    kind: Text<8>,
    divisor: u32,
}

type Clocks = (Lod, Inner, Follows, Full, Dungeon, Main);

#[system(phase = "first")]
fn place(
    places: Events<Place>,
    mut spawner: Spawner<(Position, InRealm, Seen, Clocks)>,
    mut observe: Inserter<Observer>,
) {
    for place in &places {
        let ([x, y], drift) = (place.at.map(f64::from_bits), place.drift);
        let clocks = || {
            (
                Data::defaults(),
                Data::defaults(),
                Data::defaults(),
                Data::defaults(),
                Data::defaults(),
                Data::defaults(),
            )
        };
        let bundle = |_| {
            (Position { x, y, drift }, InRealm { realm: place.realm }, Seen::defaults(), clocks())
        };
        for entity in spawner.spawn_many((0..place.count).map(bundle)).filter(|_| place.observer) {
            observe.insert(entity, Observer);
        }
    }
}

#[system(phase = "first")]
fn obey(
    orders: Events<Order>,
    mut realms: Spawner<Realm>,
    mut enter: Inserter<InRealm>,
    mut leave: Remover<InRealm>,
    mut despawner: Despawner,
) {
    for order in &orders {
        match &*order.verb {
            "create" => _ = realms.spawn(Realm::new(&order.kind, order.divisor)),
            "enter" => enter.insert(order.target, InRealm { realm: order.realm }),
            "leave" => leave.remove(order.target),
            _ => despawner.despawn(order.target),
        }
    }
}

#[system(phase = "pre-update", realm_rate = "full")]
fn drift(mut all: Query<&mut Position>) {
    for position in &mut all {
        position.x += position.drift;
    }
}

#[system(tier = 0)]
fn near(query: Query<&mut Lod>) {
    Lod::advance(query);
}

#[system(
    tier = 1,
    tier = 2,
    tier = 3,
    after = "near",
    tick_divisor = 2,
    tick_offset = 0,
    cell_amortize = 2
)]
fn far(query: Query<&mut Lod>) {
    Lod::advance(query);
}

#[system(tier = 1, tier = 2)]
fn inner(query: Query<&mut Inner>) {
    Inner::advance(query);
}

#[system]
fn follows(query: Query<&mut Follows>) {
    Follows::advance(query);
}

#[system(realm_rate = "full")]
fn full(query: Query<&mut Full>) {
    Full::advance(query);
}

#[system(realm = "dungeon", realm = "cave")]
fn dungeon(query: Query<&mut Dungeon>) {
    Dungeon::advance(query);
}

#[system(realm = "main")]
fn surface(query: Query<&mut Main>) {
    Main::advance(query);
}

#[derive(Settings)]
struct Sight {
    /// As bits.
    radius: u64,
    #[field(default = 8)]
    limit: u32,
    probe: [f64; 2],
}

fn ids<'a, T: 'a>(neighbours: impl Iterator<Item = Neighbour<'a, T>>) -> List<Entity, 8> {
    neighbours.take(8).map(|it| it.entity).collect::<Vec<_>>()[..].try_into().unwrap_or_default()
}

#[system(parallel, realm_rate = "full")]
fn look(
    mut all: Query<(Entity, &mut Seen)>,
    fresh: Nearby<&Position>,
    old: Nearby<Snapshot<Position>>,
    sight: Config<Sight>,
) {
    let (entities, seen) = all.slices();
    let radius = f64::from_bits(sight.radius);
    let (fresh, old) =
        (fresh.around(entities, radius, sight.limit), old.around(entities, radius, sight.limit));
    for (index, seen) in seen.iter_mut().enumerate() {
        let (first_offset, first_drift) =
            fresh.of(index).next().map_or(([0.0; 3], 0.0), |it| (it.offset, it.value.drift));
        *seen = Seen {
            fresh: ids(fresh.of(index)),
            at_tick_start: ids(old.of(index)),
            first_offset,
            first_drift,
        };
    }
}

#[derive(Resource)]
#[resource(name = "probe")]
struct Probe {
    observers: List<Entity, 8>,
}

#[system]
fn probe(observers: Nearby<&Observer>, sight: Config<Sight>, mut probe: ResMut<Probe>) {
    probe.observers =
        ids(observers.near(Entity::NONE, &[[f64::NAN; 2], sight.probe], f64::INFINITY, 8).of(1));
}

plugin!(place, obey, drift, near, far, inner, follows, full, dungeon, surface, look, probe);
