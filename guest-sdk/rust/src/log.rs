//! Lines for the host's log, under the system's name and within its rate limit.

#[doc(hidden)]
pub use crate::host::logging::{Severity, log as write};

macro_rules! levels {
    ($dollar:tt $($hidden:ident as $name:ident => $severity:ident;)*) => {$(
        #[doc(hidden)]
        #[macro_export]
        macro_rules! $hidden {
            ($dollar($dollar format:tt)+) => {
                $crate::log::write($crate::log::Severity::$severity, &::std::format!($dollar($dollar format)+))
            };
        }

        /// Logs a line at this level. It takes what `format!` takes.
        #[doc(inline)]
        pub use $hidden as $name;
    )*};
}

levels! { $
    __log_debug as debug => Debug;
    __log_info as info => Info;
    __log_warn as warn => Warn;
    __log_error as error => Error;
}
