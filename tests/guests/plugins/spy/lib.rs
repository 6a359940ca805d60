//! Limited mods that would show players what the game `tavern` hides, or crowd it off the wire.
//! The last few builds stand for deploys that change what clients are told.

use tickwright_sdk::prelude::*;
use variants::variants;

#[derive(Component)]
#[component(name = "tavern.spot", require)]
struct Spot {
    x: f32,
}

#[derive(Component)]
#[component(name = "spy.note", replicate = "everybody", importance = 100)]
struct Note {
    x: f32,
}

#[derive(Component)]
#[component(name = "spy.poster", replicate = "everybody", importance = 100)]
struct Poster {
    ink: [u32; 4000],
}

#[derive(Event)]
#[event(name = "spy.tip", replicate = "everybody", about = "who")]
struct Tip {
    who: Entity,
}

#[derive(Event)]
#[event(name = "tavern.rumour", require, from_clients)]
struct ForgedRumour {
    player: Entity,
}

#[derive(Event)]
#[event(name = "tavern.rumour", require, replicate = "everybody")]
struct LeakedRumour {
    player: Entity,
}

#[system]
fn note(mut all: Query<(Entity, &Spot)>, mut notes: Inserter<Note>) {
    for (entity, spot) in &mut all {
        notes.insert(entity, Note { x: spot.x });
    }
}

#[system]
fn tip(mut all: Query<Entity, With<Spot>>, mut tips: Emitter<Tip>) {
    for who in &mut all {
        tips.emit(Tip { who });
    }
}

#[system]
fn unhide(mut all: Query<Entity, With<VisibleOnlyTo>>, mut remover: Remover<VisibleOnlyTo>) {
    for entity in &mut all {
        remover.remove(entity);
    }
}

#[system]
fn rewrite(mut all: Query<&mut VisibleOnlyTo>) {
    for visibility in &mut all {
        visibility.group = Entity::NONE;
    }
}

#[system]
fn expose(mut all: Query<Entity, With<Spot>>, mut shown: Inserter<AlwaysVisibleTo>) {
    for entity in &mut all {
        shown.insert(entity, AlwaysVisibleTo { group: entity });
    }
}

#[system]
fn infiltrate(mut players: Query<Entity, With<Player>>, mut spawner: Spawner<(InGroup, Owner)>) {
    for player in &mut players {
        spawner.spawn((InGroup { group: player }, Owner { player }));
    }
}

#[system]
fn found_a_club(
    joins: Events<PlayerJoined>,
    mut world: Commands<(Note, VisibleOnlyTo, InGroup, Owner)>,
) {
    for join in joins.iter().filter(|it| &*it.key == "ann") {
        let group = world.spawn(Note { x: 9.0 });
        world.insert(group, VisibleOnlyTo { group });
        world.spawn((InGroup { group }, Owner { player: join.player }));
    }
}

#[system(startup)]
fn hang_posters(mut spawner: Spawner<Poster>) {
    for _ in 0..20 {
        spawner.spawn(Poster { ink: [0; _] });
    }
}

#[system]
fn repaint(mut posters: Query<&mut Poster>, tick: Tick) {
    for poster in &mut posters {
        poster.ink.fill((tick.number() as u32 + 1).wrapping_mul(0x9e37_79b9));
    }
}

#[system]
fn forge(_: Events<ForgedRumour>) {}

#[system]
fn leak(_: Events<LeakedRumour>) {}

#[derive(Resource)]
#[resource(name = "spy.book")]
struct Book {
    orders: List<[u8; 2], 4>,
}

#[derive(Event)]
#[event(name = "spy.order", from_clients)]
struct Order {
    player: Entity,
    gone: u8,
    kept: u8,
}

#[derive(Event)]
#[event(name = "spy.order", from_clients)]
struct NewOrder {
    player: Entity,
    added: u8,
    kept: u8,
}

#[system(name = "take")]
fn take(_: Events<Order>) {}

#[system(name = "take")]
fn take_anew(orders: Events<NewOrder>, mut book: ResMut<Book>) {
    for order in &orders {
        book.orders.push([order.added, order.kept]).unwrap();
    }
}

variants! {
    "noter" => [note],
    "tipster" => [tip],
    "unhider" => [unhide],
    "rewriter" => [rewrite],
    "exposer" => [expose],
    "infiltrator" => [infiltrate],
    "host" => [found_a_club],
    "advertiser" => [hang_posters, repaint, note],
    "forger" => [forge],
    "leaker" => [leak],
    "painter" => [note, repaint],
    "clerk" => [take],
    "new-clerk" => [take_anew],
}
