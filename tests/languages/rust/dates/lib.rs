//! On the bare target, chrono takes the time from JavaScript.

use tickwright_sdk::prelude::*;

#[system]
fn today() {
    println!("today is {}", chrono::Utc::now());
}

plugin!(today);
