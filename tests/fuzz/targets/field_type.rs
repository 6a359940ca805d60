//! The text of a field's type, and then rows of that type.

#![no_main]

use tickwright::{FieldType, Mode, SystemSpec, View};

libfuzzer_sys::fuzz_target!(|input: (&str, &str)| {
    let (text, value) = input;
    let Ok(ty) = text.parse::<FieldType>() else { return };
    assert_eq!(ty.to_string().parse::<FieldType>().unwrap(), ty);

    let mut spec = SystemSpec::new("hold");
    spec.resource(View::resource("held").define("first", 0u8).define_as("it", ty), Mode::Read);
    let builder = tickwright::Host::builder()
        .configure(|it| it.workers = Some(1))
        .without_background_threads();
    let Ok(mut host) = builder.system(spec.native(|_| Ok(()))).build() else { return };
    if let Ok(value) = serde_json::from_str::<serde_json::Value>(value) {
        _ = host.set_resource("held", &serde_json::json!({"it": value}));
    }
    host.world().resource("held").expect("it was declared");
    fuzz::exercise(&mut host);
});
