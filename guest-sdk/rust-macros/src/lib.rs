//! The macros of `tickwright-sdk`. Use them through that crate.

mod data;
mod field;
mod system;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse_macro_input;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a struct a view of a component. A struct with no fields is a tag.
///
/// | Attribute | Meaning |
/// |---|---|
/// | `#[component(name = "game.health")]` | The name that all plugins know it by |
/// | `#[component(name = "…", require)]` | Another plugin defines it, and every field without a default |
/// | `#[component(name = "…", replicate = "nearby")]` | Clients get every field, or the tag: `"owner"`, `"nearby"` or `"everybody"` |
/// | `#[field(replicate = "owner")]` | The same for one field. `"nobody"` keeps it back |
/// | `#[component(name = "…", precision = 0.01)]` | Clients get its floats as multiples of this, in fewer bytes. A field takes it too |
/// | `#[component(name = "…", importance = 4)]` | Entities with it are sent this many times as often, when a client's budget is short |
/// | `#[component(name = "…", persist)]` | It is saved with any character that it is on, or on a child of |
/// | `#[field(default = 100.0)]` | The field's default, which is otherwise zero or empty |
/// | `#[field(require)]` | Another plugin defines this field |
/// | `#[field(was = "hp")]` | The field's former name, whose data it takes over. It can repeat |
/// | `#[field(name = "type")]` | The field's shared name, if not the one in Rust |
/// | `#[field(index)]` | An `Index` can find entities by this field. For `score`, the constant `BY_SCORE` names it |
/// | `#[field(unique)]` | It is indexed, and no two entities may have one value there, other than the default |
#[proc_macro_derive(Component, attributes(component, field))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    finish(data::derive(&parse_macro_input!(input), "Component"))
}

/// Makes a struct a view of a resource. It takes `#[resource(…)]` and `#[field(…)]` as
/// [`Component`] takes its attributes.
#[proc_macro_derive(Resource, attributes(resource, field))]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    finish(data::derive(&parse_macro_input!(input), "Resource"))
}

/// Makes a struct a view of an event. It takes `#[event(…)]` and `#[field(…)]` as [`Component`]
/// takes its attributes, and these:
///
/// | Attribute | Meaning |
/// |---|---|
/// | `#[event(hooks = "pass")]` | Systems may hook it. An event that a hook misses goes on, or with `"drop"` is dropped |
/// | `#[event(hooks = "…", wait_ticks = 30)]` | An event first waits this long for a hook that is skipped or faulty |
/// | `#[event(durable)]` | Neither consumers nor clients get it until no crash can undo the tick that emitted it |
/// | `#[event(from_clients)]` | Clients may send it. The host fills in its field `player: Entity` with the sender |
/// | `#[event(replicate = "nearby", about = "victim")]` | Each that is emitted goes to clients. The owner, place and visibility of the entity in that field decide which |
#[proc_macro_derive(Event, attributes(event, field))]
pub fn derive_event(input: TokenStream) -> TokenStream {
    finish(data::derive(&parse_macro_input!(input), "Event"))
}

/// Makes a struct's fields keys of the plugin's table in the config. It takes `#[field(…)]` as
/// [`Component`] does.
#[proc_macro_derive(Settings, attributes(field))]
pub fn derive_settings(input: TokenStream) -> TokenStream {
    finish(data::derive(&parse_macro_input!(input), "Settings"))
}

/// Lets a field have this type: a `#[repr(C)]` struct of fields, or a `#[repr(u8)]` enum of plain
/// variants. It must also be `Copy`.
///
/// Members and variants are shared by name, a variant's in snake case, unless it has
/// `#[field(name = "…")]`. An enum's default is its first variant.
#[proc_macro_derive(Field, attributes(field))]
pub fn derive_field(input: TokenStream) -> TokenStream {
    finish(field::derive(&parse_macro_input!(input)))
}

/// Makes a function a system. Its parameters declare what it may touch.
///
/// It returns nothing, or a `Result` whose error discards the run as a panic does.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "…"` | Its name, if not the function's |
/// | `priority = "critical"` | Or `"high"`, `"normal"` (the default), `"low"` |
/// | `can_shed` | A `low` system may stop under overload |
/// | `tick_divisor = 4` | Runs on one tick in four |
/// | `throttled_tick_divisor = 3` | Under overload, a `normal` system obeys this divisor as well |
/// | `tick_offset = 1` | Which of those ticks; by default the host spreads systems out |
/// | `entity_budget = 500` | From `scope-reduction` on, the most entities in a run of a `normal` or `low` system |
/// | `deferral = "drop"` | Time missed under the budget is not made up, as it is with `"round-robin"` |
/// | `fuel_budget = 2_000_000` | A run that burns more is counted and reported, and still commits |
/// | `migration` | Runs once, alone, as its deploy goes live, to fill in fields that are new |
/// | `validator` | Runs before a deploy, with only `Config` and assets. An error refuses the deploy |
/// | `startup` | Runs until its first commit, when the plugin first joins a world |
/// | `parallel` | Its batches run on all workers; it may write only its own rows |
/// | `chunks_per_worker = 2.0`, `min_chunk_size = 128` | Finer chunks, and smaller batches, for a parallel query |
/// | `chunks = 8` | A pipeline: chunks on any workers, each with a slice of the query if there is one |
/// | `should_run = …` | The run is skipped when this is false |
/// | `tier = 0` | Only entities in this tier, from 0 by an observer to 3. It can repeat |
/// | `cell_amortize = 4` | A quarter of those tiers' entities in each run, by turns |
/// | `checkerboard` | Parallel on red cells and then on black; it may write by id to adjacent cells |
/// | `realm = "…"` | Only entities in this kind of realm; the first realm's is `"main"`. It can repeat |
/// | `realm_rate = "full"` | Does not slow down in unobserved realms, as it does with `"follow"` |
/// | `phase = "…"` | One of the config's phases |
/// | `after = "…"`, `before = "…"` | A system of this plugin, `plugin/system`, or a plugin. They can repeat |
/// | `requires = "…"` | Like `after`, but the other must be there, and this one waits while it is faulty |
///
/// `should_run` and `chunks` are expressions that may read the function's own parameters, apart
/// from its query: `should_run = tuning.enabled && !orders.is_empty()`. They are worked out
/// before each run.
#[proc_macro_attribute]
pub fn system(options: TokenStream, function: TokenStream) -> TokenStream {
    finish(system::expand(options.into(), &parse_macro_input!(function)))
}

/// Generates the bindings inside the SDK, from the one copy of the WIT package.
#[doc(hidden)]
#[proc_macro]
pub fn generate_bindings(_: TokenStream) -> TokenStream {
    let package = tickwright_wit::PACKAGE;
    finish(Ok(quote! {
        ::wit_bindgen::generate!({
            inline: #package,
            path: [],
            world: "plugin",
            pub_export_macro: true,
            disable_run_ctors_once_workaround: true,
            export_macro_name: "export_plugin",
        });
    }))
}
