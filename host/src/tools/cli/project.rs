//! `new`, `build` and `wit`.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{
    args::{BuildArgs, NewArgs, WitArgs},
    console::Console,
    schema,
};

pub fn new(args: &NewArgs, console: &Console) -> Result<()> {
    let mut flag = String::new();
    match &args.game {
        Some(game) => {
            new_mod(args, game)?;
            flag = format!(" --game {}", game.display());
        }
        None => args.lang.create_project(&args.name)?,
    }
    console.say(format!(
        "     Created {0}; run it with `tickwright dev {0}{flag}`",
        args.name.display()
    ));
    Ok(())
}

fn new_mod(args: &NewArgs, game: &Path) -> Result<()> {
    let host = schema::open_game(game, None)?;
    schema::ensure_it_has_plugins(&host, game)?;
    let (dir, mut plugins) = (path::absolute(&args.name)?, host.plugins());
    ensure!(
        plugins.iter().all(|it| !dir.ends_with(&it.plugin)),
        "the game has a plugin with the name of `{}`; choose another",
        args.name.display()
    );
    let limited: Vec<_> =
        host.accounts().into_iter().filter(|it| it.share.is_some()).map(|it| it.plugin).collect();
    plugins.retain(|it| limited.iter().all(|name| *name != it.plugin));
    let needs: toml::Table = plugins
        .into_iter()
        .map(|it| (it.plugin, it.version.unwrap_or("*".into()).into()))
        .collect();
    let (source, path) =
        (schema::source(&host, args.lang), way_between(&dir, &path::absolute(game)?));
    let needs: String = needs.to_string().lines().flat_map(|line| ["# ", line, "\n"]).collect();
    // With `/`, a project that is made on Windows works elsewhere too.
    let quoted = format!("{:?}", path.to_string_lossy().replace(path::MAIN_SEPARATOR, "/"));
    let texts = [("needs", &*needs), ("game", &quoted), ("declarations", &source)];
    Ok(args.lang.create_mod(&args.name, &texts)?)
}

/// A relative path from one folder to another, so that the project can move with the game.
fn way_between(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    if from.components().skip(shared).any(|it| it == path::Component::ParentDir) {
        return to.to_owned();
    }
    from.components()
        .skip(shared)
        .map(|_| path::Component::ParentDir)
        .chain(to.components().skip(shared))
        .collect()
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
    for name in built.plugins().keys() {
        let path = args.out.join(format!("{name}.wasm"));
        let bytes = fs::metadata(&path).map_or(0, |it| it.len());
        console.say(format!("       Built {} ({} KiB)", path.display(), bytes.div_ceil(1024)));
    }
    Ok(())
}
