/// Why plugins or settings cannot go live. Whatever ran before goes on running.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Rejection {
    /// The plugins at fault. Empty if it is the config or the assets.
    pub plugins: Vec<String>,
    /// The cause and the remedy.
    pub reason: String,
}

impl Rejection {
    pub(crate) fn new<'a>(plugins: impl IntoIterator<Item = &'a str>, reason: String) -> Self {
        let mut distinct: Vec<String> = Vec::new();
        for plugin in plugins {
            if !distinct.iter().any(|known| known == plugin) {
                distinct.push(plugin.to_owned());
            }
        }
        Self { plugins: distinct, reason }
    }

    /// A rejection of one plugin, with its name put before the reason.
    pub(crate) fn of_plugin(plugin: &str, reason: impl std::fmt::Display) -> Self {
        Self::new([plugin], format!("plugin `{plugin}`: {reason}"))
    }

    /// Whether this plugin is among those at fault.
    pub(crate) fn blames(&self, plugin: &str) -> bool {
        self.plugins.iter().any(|it| it == plugin)
    }
}
