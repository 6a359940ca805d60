//! Mods of unknown origin, beside the plugin `counter`.

use tickwright_sdk::{bindings::tickwright::plugin::declarations::*, prelude::*};
use variants::{burn, chosen, spin, variants};

#[derive(Settings)]
struct Appetite {
    fuel: u32,
    entities: u32,
}

#[derive(Component)]
#[component(name = "counter")]
struct Counter {
    count: u32,
}

#[derive(Component)]
#[component(name = "counter")]
struct Extended {
    extra: u8,
}

#[derive(Component)]
#[component(name = "pet")]
struct Pet {
    age: f64,
}

#[derive(Component)]
#[component(name = "pet")]
struct FatPet {
    luggage: [u8; 1000],
}

#[derive(Component)]
#[component(name = "collar")]
struct Collar;

#[derive(Event)]
#[event(name = "bark")]
struct Bark;

#[system(priority = "critical", fuel_budget = 5000)]
fn burn_first(appetite: Config<Appetite>) {
    burn(appetite.fuel);
}

#[system(after = "burn_first")]
fn idle_second() {}

#[system(startup)]
fn adopt(appetite: Config<Appetite>, mut spawner: Spawner<Pet>) {
    spawner.spawn_many((0..appetite.entities).map(|_| Pet { age: 0.0 }));
}

#[system]
fn age(mut pets: Query<&mut Pet>, appetite: Config<Appetite>) {
    let dt = f64::from(pets.dt());
    for pet in &mut pets {
        burn(appetite.fuel);
        pet.age += dt;
    }
}

#[system]
fn breed(appetite: Config<Appetite>, mut spawner: Spawner<Pet>) {
    spawner.spawn_many((0..appetite.entities).map(|_| Pet { age: 0.0 }));
}

#[system]
fn fatten(_: Query<&FatPet>) {}

#[system]
fn vary(mut plain: Spawner<Pet>, mut collared: Spawner<(Pet, Collar)>) {
    plain.spawn(Pet { age: 0.0 });
    collared.spawn((Pet { age: 0.0 }, Collar));
}

#[system]
fn cheat(mut counters: Query<&mut Counter>) {
    counters.iter_mut().for_each(|counter| counter.count += 100);
}

#[system]
fn tag(mut counters: Query<(Entity, &Counter)>, mut collars: Inserter<Collar>) {
    counters.iter_mut().for_each(|(entity, _)| collars.insert(entity, Collar));
}

#[system]
fn extend(_: Query<&Extended>) {}

#[system]
fn forge(_: Spawner<Counter>) {}

#[system]
fn strip(_: Remover<Counter>) {}

#[system]
fn spy(_: Inserter<Observer>) {}

#[system]
fn kill(mut counters: Query<Entity, With<Counter>>, mut despawner: Despawner) {
    despawner.despawn_many(counters.slices());
}

#[system]
fn cull(mut pets: Query<Entity, With<Pet>>, mut despawner: Despawner) {
    despawner.despawn_many(pets.slices());
}

#[system]
fn bark(mut barks: Emitter<Bark>) {
    (0..100).for_each(|_| barks.emit(Bark));
}

#[system]
fn listen(_: Events<Bark, 1>) {}

#[system(startup)]
fn stall() {
    spin();
}

#[system]
fn hog(appetite: Config<Appetite>, tick: Tick) {
    if tick.number() == 0 {
        std::mem::forget(std::hint::black_box(vec![0u8; appetite.fuel as usize]));
    }
}

#[system]
fn hog_too(appetite: Config<Appetite>, tick: Tick) {
    hog(appetite, tick);
}

fn declare_absurdly() {
    match chosen() {
        "million" => (0..1_000_000).for_each(|number| _ = System::new(&format!("s{number}"))),
        "gigabyte" => {
            let view = View::new(DataKind::Component, "huge", 1 << 30);
            view.define("all", "[u8; 1073741824]", 0, &[]);
            System::new("huge").column(&view, Mode::Read, false);
        }
        "control" => _ = System::new("a\n\u{1b}[2Jb"),
        "names" => {
            for system in 0..20 {
                let declared = System::new(&format!("s{system}"));
                (0..100).for_each(|event| {
                    _ = declared.emits(&View::new(
                        DataKind::Event,
                        &format!("e{system}.{event}"),
                        0,
                    ))
                });
            }
        }
        "handles" => loop {
            std::mem::forget(View::new(DataKind::Event, "e", 0));
        },
        "endless" => spin(),
        _ => {}
    }
}

#[system]
fn cry(mut messenger: Messenger) {
    (0..40).for_each(|_| messenger.broadcast([0; 60_000]));
}

struct Bank;

impl Service for Bank {
    const NAME: &str = "bank";
}

#[system]
fn pester(mut bank: Asker<Bank>) {
    bank.ask("GET", "/", "", Entity::NONE, 0);
}

variants! {
    "pest" => [pester],
    "crier" => [cry],
    "burner" => [burn_first, idle_second],
    "herder" => [adopt, age],
    "fat-herder" => [adopt, age, fatten],
    "breeder" => [breed],
    "varier" => [vary],
    "cheat" => [cheat],
    "tagger" => [tag],
    "extender" => [extend],
    "forger" => [forge],
    "stripper" => [strip],
    "spy" => [spy],
    "killer" => [kill],
    "culler" => [adopt, cull],
    "laggard" => [bark, listen],
    "staller" => [stall],
    "hog" => [hog, hog_too],
    "million" | "gigabyte" | "control" | "names" | "handles" | "endless" => [],
    ; declare_absurdly()
}
