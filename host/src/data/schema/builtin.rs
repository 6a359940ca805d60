//! The data that the host itself defines.

use super::{Entity, FieldType, View, field_type::stored_length};

/// Names that begin with this are the host's. Plugins can require them, and define none.
pub(crate) const PREFIX: &str = "tickwright.";

/// The plugin that the host's own names and entities count for.
pub(crate) const HOST: &str = "tickwright";

/// Sent once each time the shard enters `player-shedding`.
pub(crate) const CRITICAL_OVERLOAD: &str = "tickwright.critical-overload";

/// Makes an entity a realm.
pub(crate) const REALM: &str = "tickwright.realm";
/// Puts an entity in a realm.
pub(crate) const IN_REALM: &str = "tickwright.in-realm";
/// Tiers are measured from entities with this tag, and their realms run at full rate.
pub(crate) const OBSERVER: &str = "tickwright.observer";

/// On the entity that the host makes for each player.
pub(crate) const PLAYER: &str = "tickwright.player";
/// Gives an entity to a player.
pub(crate) const OWNER: &str = "tickwright.owner";
/// Makes an entity a child of another.
pub(crate) const CHILD_OF: &str = "tickwright.child-of";
/// Makes an entity a timer, which has a row of its event as well.
pub(crate) const TIMER: &str = "tickwright.timer";

/// Puts the player who owns an entity in a group. Any entity can stand for a group.
pub(crate) const IN_GROUP: &str = "tickwright.in-group";
/// Hides an entity and its children from all players but its owner and one group.
pub(crate) const VISIBLE_ONLY_TO: &str = "tickwright.visible-only-to";
/// Shows an entity and its children to one group, at any distance.
pub(crate) const ALWAYS_VISIBLE_TO: &str = "tickwright.always-visible-to";
/// The components that decide what is hidden from whom.
pub(crate) const VISIBILITY: [&str; 3] = [IN_GROUP, VISIBLE_ONLY_TO, ALWAYS_VISIBLE_TO];

/// On the entity of each character that the shard holds.
pub(crate) const CHARACTER: &str = "tickwright.character";
/// Systems emit it, and the host answers with one of the next two.
pub(crate) const LOAD_CHARACTER: &str = "tickwright.load-character";
pub(crate) const CHARACTER_LOADED: &str = "tickwright.character-loaded";
pub(crate) const CHARACTER_FAILED: &str = "tickwright.character-failed";
/// The host's components that are saved with characters, so that what was hidden stays so.
pub(crate) const PERSISTENT: [&str; 2] = [OBSERVER, VISIBLE_ONLY_TO];

pub(crate) const ASSET_CHANGED: &str = "tickwright.asset-changed";
pub(crate) const JOINED: &str = "tickwright.player-joined";
pub(crate) const LEFT: &str = "tickwright.player-left";
pub(crate) const INPUT: &str = "tickwright.player-input";
pub(crate) const CONNECTION_CHANGED: &str = "tickwright.connection-changed";
pub(crate) const TRANSFER_FAILED: &str = "tickwright.transfer-failed";
pub(crate) const DRAIN_STARTED: &str = "tickwright.drain-started";
/// The event that answers an ask. Each plugin has a queue of its own for it, under [`answers_of`].
pub(crate) const ANSWER: &str = "tickwright.answer";

pub(crate) const REALM_KIND_BYTES: usize = 32;
pub(crate) const KEY_BYTES: usize = 128;
pub(crate) const ROLE_BYTES: usize = 32;
pub(crate) const TICKET_DATA_BYTES: usize = 4096;
pub(crate) const INPUT_BYTES: usize = 1024;
pub(crate) const ANSWER_BYTES: usize = 16_000;

fn text(bytes: usize) -> FieldType {
    FieldType::String(bytes as u32)
}

/// The host's components and events. Nobody can add to them, so they are stored just as laid out here.
pub(crate) fn views() -> Vec<View> {
    let about_a_player = |name| View::event(name).define("player", Entity::NONE);
    let about_a_character = |name| about_a_player(name).define_as("key", text(KEY_BYTES));
    let identity = |view: View| {
        view.define("epoch", 0u32)
            .define_as("key", text(KEY_BYTES))
            .define_as("role", text(ROLE_BYTES))
    };
    vec![
        View::event(CRITICAL_OVERLOAD).define("multiplier", 1u32),
        View::component(REALM).define("divisor", 1u32).define_as("kind", text(REALM_KIND_BYTES)),
        View::component(IN_REALM).define("realm", Entity::NONE),
        View::component(OBSERVER),
        identity(View::component(PLAYER).define("id", 0u32)),
        View::component(OWNER).define("player", Entity::NONE),
        identity(about_a_player(JOINED)).define_as("data", text(TICKET_DATA_BYTES)),
        about_a_player(LEFT).define_as("key", text(KEY_BYTES)).define_as("reason", text(32)),
        about_a_player(INPUT)
            .define("sequence", 0u32)
            .define_as("data", FieldType::Bytes(INPUT_BYTES as u32)),
        about_a_player(TRANSFER_FAILED).define_as("reason", text(32)),
        View::event(DRAIN_STARTED).define("seconds", 0u32),
        View::component(CHILD_OF).define("parent", Entity::NONE).index("parent"),
        View::component(TIMER).define("due_ns", 0u64),
        View::event(ASSET_CHANGED).define_as("name", text(1024)),
        View::component(IN_GROUP).define("group", Entity::NONE),
        View::component(VISIBLE_ONLY_TO).define("group", Entity::NONE),
        View::component(ALWAYS_VISIBLE_TO).define("group", Entity::NONE),
        about_a_player(CONNECTION_CHANGED).define("connected", false),
        View::component(CHARACTER).define_as("key", text(KEY_BYTES)).index("key"),
        about_a_character(LOAD_CHARACTER),
        about_a_character(CHARACTER_LOADED)
            .define("character", Entity::NONE)
            .define("created", false),
        about_a_character(CHARACTER_FAILED).define_as("reason", text(32)),
    ]
}

/// The name of a plugin's queue of answers. No declared name can hold `:`, so no other can reach it.
pub(crate) fn answers_of(plugin: &str) -> String {
    format!("{ANSWER}:{plugin}")
}

pub(crate) fn answer_view(name: &str) -> View {
    View::event(name)
        .define("ask", 0u64)
        .define("subject", Entity::NONE)
        .define("tag", 0u32)
        .define("status", 0u16)
        .define_as("failure", text(128))
        .define_as("body", FieldType::Bytes(ANSWER_BYTES as u32))
}

/// How the host defines this name, if it is one of the host's.
pub(crate) fn definition(name: &str) -> Option<View> {
    if !name.starts_with(PREFIX) {
        return None;
    }
    match name.split_once(':') {
        Some((ANSWER, _)) => Some(answer_view(name)),
        _ => views().into_iter().find(|view| view.name == name),
    }
}

/// Whether overflow must not drop this event before a consumer has had it. A limited plugin cannot
/// hold on to joins and leaves, or it could close the door.
pub(crate) fn is_kept_for(event: &str, limited: bool) -> bool {
    event.starts_with(ANSWER) || (!limited && [JOINED, LEFT].contains(&event))
}

/// A row of [`REALM`].
pub(crate) struct Realm<'a> {
    pub kind: &'a [u8],
    pub divisor: u32,
}

impl<'a> Realm<'a> {
    pub(crate) fn read(row: &'a [u8]) -> Self {
        let (divisor, kind) = row.split_at(4);
        Self {
            kind: &kind[4..][..stored_length(kind)],
            divisor: bytemuck::pod_read_unaligned(divisor),
        }
    }
}
