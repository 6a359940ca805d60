//! Producers and consumers of one event. Each consumer lists what it got.

use tickwright_sdk::prelude::*;

#[derive(Event)]
#[event(name = "letter")]
struct Letter {
    number: u32,
}

#[derive(Resource)]
#[resource(name = "got")]
struct Got {
    numbers: List<u32, 64>,
    dropped: u64,
}

impl Got {
    fn add<const LIMIT: u32>(&mut self, letters: &Events<Letter, LIMIT>) {
        letters.iter().for_each(|letter| _ = self.numbers.push(letter.number));
        self.dropped += letters.dropped();
    }
}

#[derive(Component)]
#[component(name = "mailbox")]
struct Mailbox {
    letters: u32,
}

#[system(startup)]
fn spawn(mut spawner: Spawner<Mailbox>) {
    spawner.spawn_many((0..5000).map(|_| Mailbox { letters: 0 }));
}

#[system]
fn send_a(tick: Tick, mut letters: Emitter<Letter>) {
    letters.emit(Letter { number: tick.number() as u32 * 10 + 1 });
}

#[system]
fn send_b(tick: Tick, mut letters: Emitter<Letter>) {
    letters.emit(Letter { number: tick.number() as u32 * 10 + 2 });
}

#[system(phase = "first")]
fn early(letters: Events<Letter>, mut got: State<Got>) {
    got.add(&letters);
}

#[system]
fn prompt(letters: Events<Letter>, mut got: State<Got>) {
    got.add(&letters);
}

#[system]
fn slow(letters: Events<Letter, 1>, mut got: State<Got>) {
    got.add(&letters);
}

#[system]
fn batched(mut mailboxes: Query<&mut Mailbox>, letters: Events<Letter>, mut got: State<Got>) {
    got.add(&letters);
    for mailbox in &mut mailboxes {
        mailbox.letters += letters.of_run().len() as u32;
    }
}

plugin!(spawn, send_a, send_b, early, prompt, slow, batched);
