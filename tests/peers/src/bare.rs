//! One call of a component function that does nothing.

use wasmtime::{
    Config, Engine, Result, Store,
    component::{Component, Linker},
};

const COMPONENT: &str = r#"(component
    (core module $code (func (export "run")))
    (core instance $code (instantiate $code))
    (func (export "run") (canon lift (core func $code "run"))))"#;

/// Fuel and the deadline are on, but are set only once.
pub fn call() -> Result<impl FnMut()> {
    let engine = Engine::new(Config::new().consume_fuel(true).epoch_interruption(true))?;
    let (component, mut store) =
        (Component::from_binary(&engine, &wat::parse_str(COMPONENT)?)?, Store::new(&engine, ()));
    store.set_fuel(u64::MAX)?;
    store.set_epoch_deadline(1);
    let run = Linker::new(&engine)
        .instantiate(&mut store, &component)?
        .get_typed_func::<(), ()>(&mut store, "run")?;
    Ok(move || run.call(&mut store, ()).expect("it cannot trap"))
}
