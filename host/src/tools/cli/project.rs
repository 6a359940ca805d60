//! `new`, `build` and `wit`.

use std::fs;

use anyhow::{Context, Result};

use crate::{
    args::{BuildArgs, NewArgs, WitArgs},
    console::Console,
};

pub fn new(args: &NewArgs, console: &Console) -> Result<()> {
    args.lang.create_project(&args.name)?;
    console.say(format!("     Created {0}; run it with `tickwright dev {0}`", args.name.display()));
    Ok(())
}

pub fn wit(args: &WitArgs, console: &Console) -> Result<()> {
    let package = tickwright::build::wit();
    let Some(dir) = &args.out else {
        console.print(package.trim_end().to_owned());
        return Ok(());
    };
    let path = dir.join("plugin.wit");
    fs::create_dir_all(dir)
        .and_then(|()| fs::write(&path, package))
        .with_context(|| format!("cannot write `{}`", path.display()))
}

pub fn build(args: &BuildArgs, console: &Console) -> Result<()> {
    let built = args.project.project().build(&|line| console.say(line.to_owned()))?;
    built.write_to(&args.out)?;
    for (name, component) in built.plugins() {
        let path = args.out.join(format!("{name}.wasm"));
        console.say(format!(
            "       Built {} ({} KiB)",
            path.display(),
            component.len().div_ceil(1024)
        ));
    }
    Ok(())
}
