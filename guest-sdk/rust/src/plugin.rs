//! How the host's calls reach a plugin's functions.

use std::fmt::Display;

use crate::{
    host::{declarations::System, logging},
    query::Places,
};

/// A type that a system can take as a parameter.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter of a system",
    note = "take a `Query`, `Lookup`, `Res`, `Events`, `Spawner` or the like, by value"
)]
pub trait Param {
    #[doc(hidden)]
    const QUERIES: usize = 0;
    /// How many ports `declare` makes.
    #[doc(hidden)]
    const PORTS: u32 = 1;

    #[doc(hidden)]
    fn declare(system: &System);

    /// Takes as many ports as `declare` made, in the same order.
    #[doc(hidden)]
    fn fetch(call: &mut Call) -> Self;

    #[doc(hidden)]
    #[inline]
    fn trade(&mut self, _: &mut Places<'_>) {}
}

/// One batch of one system.
pub struct Call {
    pub(crate) rows: usize,
    pub(crate) dt: f32,
    next_port: u32,
    /// Keeps two `Random` parameters from giving the same numbers.
    pub(crate) random_streams: u64,
}

#[doc(hidden)]
impl Call {
    #[inline]
    pub fn new(rows: u32, dt: f32) -> Self {
        Self { rows: rows as usize, dt, next_port: 0, random_streams: 0 }
    }

    #[inline]
    pub fn skip_ports(&mut self, count: u32) {
        self.next_port += count;
    }

    #[inline]
    pub(crate) fn port(&mut self) -> u32 {
        self.next_port += 1;
        self.next_port - 1
    }
}

#[doc(hidden)]
pub trait SystemFn {
    const PORTS: u32;

    fn declare();
    fn run(rows: u32, dt: f32);

    fn should_run(_: &mut Call) -> bool {
        true
    }

    fn count_chunks(_: &mut Call) -> u32 {
        1
    }
}

#[diagnostic::on_unimplemented(message = "a system returns `()` or `Result<(), E>`, not `{Self}`")]
#[doc(hidden)]
pub trait Outcome {
    fn check(self);
}

impl Outcome for () {
    #[inline]
    fn check(self) {}
}

impl<E: Display> Outcome for Result<(), E> {
    fn check(self) {
        if let Err(error) = self {
            logging::fail(&with_prints(|| error.to_string()));
        }
    }
}

/// Runs a call, and then logs what it printed, where the host does not see that itself.
#[doc(hidden)]
#[inline(always)]
pub fn with_prints<T>(call: impl FnOnce() -> T) -> T {
    let result = call();
    #[cfg(tickwright_print)]
    crate::print::flush();
    result
}

/// Makes this crate a plugin with the listed `#[system]` functions. Use it once.
#[macro_export]
macro_rules! plugin {
    ($($system:path),* $(,)?) => {
        const _: () = {
            use $crate::__private::{Call, SystemFn, in_call, with_prints};

            struct Plugin;

            impl $crate::bindings::exports::tickwright::plugin::systems::Guest for Plugin {
                fn declare() {
                    $(<$system as SystemFn>::declare();)*
                }

                fn run(system: u32, rows: u32, dt: f32) {
                    // This compiles to a jump, which touches less memory than a table of functions.
                    let mut numbers = 0..;
                    $(if numbers.next() == Some(system) {
                        let run = || with_prints(|| <$system as SystemFn>::run(rows, dt));
                        // With no port there is nothing to settle, and no need to touch memory.
                        return if <$system as SystemFn>::PORTS == 0 { run() } else { in_call(run) };
                    })*
                }

                fn should_run(system: u32, dt: f32) -> bool {
                    const SYSTEMS: &[fn(&mut Call) -> bool] = &[$(<$system as SystemFn>::should_run),*];
                    in_call(|| with_prints(|| SYSTEMS[system as usize](&mut Call::new(0, dt))))
                }

                fn count_chunks(system: u32, dt: f32) -> u32 {
                    const SYSTEMS: &[fn(&mut Call) -> u32] = &[$(<$system as SystemFn>::count_chunks),*];
                    in_call(|| with_prints(|| SYSTEMS[system as usize](&mut Call::new(0, dt))))
                }
            }

            #[cfg(target_family = "wasm")]
            $crate::bindings::export_plugin!(Plugin with_types_in $crate::bindings);

            // Elsewhere nothing is exported, and this keeps the systems from counting as unused.
            #[allow(dead_code)]
            const USED: fn(u32, u32, f32) = <Plugin as $crate::bindings::exports::tickwright::plugin::systems::Guest>::run;
        };
    };
}
