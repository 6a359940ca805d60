//! A stranger's mod, which gives every character a title of its own.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "village.character", require)]
struct Character;

#[derive(Component)]
#[component(name = "mod.title", replicate = "nearby")]
struct Title {
    text: Text<16>,
}

#[system]
fn dub(
    mut untitled: Query<Entity, (With<Character>, Without<Title>)>,
    mut titles: Inserter<Title>,
) {
    untitled
        .iter_mut()
        .for_each(|entity| titles.insert(entity, Title { text: Text::truncated("the Bold") }));
}

plugin!(dub);
