//! The text of a field's type, and then rows of that type, which a second type may see and write.

#![no_main]

use tickwright::{Batch, Failure, FieldType, Mode, Port, SystemSpec, View};

/// A row of any other size than `N` is a clean fault.
fn flip<const N: usize>(batch: &mut Batch<'_>, rows: Port) -> Result<(), Failure> {
    let at = batch.moment().tick as usize * 2 % N;
    batch.update_column(rows, |rows: &mut [[u8; N]]| rows.iter_mut().for_each(|row| row[at] ^= 1))
}

libfuzzer_sys::fuzz_target!(|input: (&str, &str, &str)| {
    let (text, value, other) = input;
    let Ok(ty) = text.parse::<FieldType>() else { return };
    assert_eq!(ty.to_string().parse::<FieldType>().unwrap(), ty);

    let mut spec = SystemSpec::new("hold");
    let held = View::component("held").define("first", 0u8).define_as("it", ty.clone());
    spec.spawns([if value.len() % 2 == 0 { held.index("it") } else { held }]);
    let hold = spec.native(|_| Ok(()));

    let mut spec = SystemSpec::new("scribble");
    let other = other.parse().unwrap_or(ty);
    let flip = match other.size() {
        1 => flip::<1>,
        2 => flip::<2>,
        4 => flip::<4>,
        8 => flip::<8>,
        12 => flip::<12>,
        _ => flip::<16>,
    };
    let rows = spec.column(View::component("held").require_as("it", other), Mode::Write);
    let scribble = spec.native(move |batch| flip(batch, rows));

    let builder = tickwright::Host::builder()
        .configure(|it| it.workers = Some(1))
        .without_background_threads();
    let Ok(mut host) = builder.system(hold).system(scribble).build() else { return };
    let value = serde_json::from_str::<serde_json::Value>(value).unwrap_or_default();
    _ = host.spawn(&serde_json::json!({"held": {"it": value}}));
    host.spawn(&serde_json::json!({"held": {}})).expect("the defaults are valid");
    fuzz::exercise(&mut host);
});
