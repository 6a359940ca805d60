//! Many builds from one crate. A test picks one by writing its name over a mark in the file.

use std::hint::black_box;

use tickwright_sdk::__private::SystemFn;

static MARK: [u8; 32] = *b"<<the variant goes over this>>..";

/// The first word of what the test wrote. The rest only makes it another file.
pub fn chosen() -> &'static str {
    let text = str::from_utf8(black_box(&MARK)).unwrap_or_default();
    text.split(' ').next().unwrap_or_default()
}

pub struct System {
    pub declare: fn(),
    pub run: fn(u32, f32),
}

pub const fn system<S: SystemFn>() -> System {
    System { declare: S::declare, run: S::run }
}

/// Like `plugin!`, with a list of systems for each variant. `$extra` runs as they are declared.
#[macro_export]
macro_rules! variants {
    ($($name:pat => [$($system:path),*],)* $(; $extra:expr)?) => {
        pub struct Plugin;

        fn systems() -> &'static [$crate::System] {
            match $crate::chosen() {
                $($name => const { &[$($crate::system::<$system>()),*] },)*
                #[allow(unreachable_patterns)]
                other => panic!("there is no variant `{other}`"),
            }
        }

        impl tickwright_sdk::bindings::exports::tickwright::plugin::systems::Guest for Plugin {
            fn declare() {
                systems().iter().for_each(|system| (system.declare)());
                $($extra;)?
            }

            fn run(system: u32, rows: u32, dt: f32) {
                tickwright_sdk::__private::in_call(|| (systems()[system as usize].run)(rows, dt));
            }

            fn should_run(_: u32, _: f32) -> bool {
                true
            }

            fn count_chunks(_: u32, _: f32) -> u32 {
                1
            }
        }

        #[cfg(target_family = "wasm")]
        tickwright_sdk::bindings::export_plugin!(Plugin with_types_in tickwright_sdk::bindings);
    };
}

pub fn spin() -> ! {
    loop {
        black_box(());
    }
}

/// Burns about this much fuel.
pub fn burn(fuel: u32) {
    for step in 0..fuel / 3 {
        black_box(step);
    }
}
