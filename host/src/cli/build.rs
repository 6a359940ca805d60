use anyhow::Result;

use crate::{args::BuildArgs, console::Console};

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
