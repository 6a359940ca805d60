//! Reading a config file, with errors that name the line and the remedy.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::Config;
use crate::util::text::{decode, printable, suggest};

/// A setting that cannot be used, with the reason and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    line: Option<usize>,
    message: String,
}

impl ConfigError {
    pub(crate) fn new(message: String) -> Self {
        Self { line: None, message }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl Config {
    /// Reads a file of another shape as tolerantly as a config, with the same kind of errors.
    pub fn parse_like<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ConfigError> {
        parse_toml(bytes)
    }

    /// Parses and validates the contents of a `tickwright.toml`, in UTF-8 or UTF-16.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ConfigError> {
        let config: Self = parse_toml(bytes)?;
        config.validate()?;
        Ok(config)
    }
}

impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        Self::from_bytes(text.as_bytes())
    }
}

/// Reads TOML as editors save it, and explains unknown keys.
fn parse_toml<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ConfigError> {
    let text = decode(bytes).map_err(ConfigError::new)?;
    toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.map(|before| before.matches('\n').count());
        let message = explain_unknown(error.message()).unwrap_or_else(|| {
            let source = line.and_then(|line| text.lines().nth(line)).unwrap_or_default().trim();
            format!("`{}`: {}", printable(source, 80), printable(error.message().trim(), 300))
        });
        ConfigError { line: line.map(|line| line + 1), message }
    })
}

/// Rewrites serde's "unknown field `x`, expected one of `a`, `b`" with a suggestion.
fn explain_unknown(message: &str) -> Option<String> {
    let (what, rest) = [("setting", "unknown field `"), ("value", "unknown variant `")]
        .into_iter()
        .find_map(|(what, prefix)| Some((what, message.strip_prefix(prefix)?)))?;
    let (given, expected) = rest.rsplit_once("`, expected ")?;
    let remedy = suggest(given, expected.split('`').skip(1).step_by(2));
    Some(format!("unknown {what} `{}`; {remedy}", printable(given, 80)))
}

type PluginTables = BTreeMap<String, Map<String, Value>>;

fn object(table: toml::Table) -> Map<String, Value> {
    table.into_iter().map(|(key, value)| (key, json(value))).collect()
}

fn json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(number) => number.to_string().into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(when) => when.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json).collect(),
        toml::Value::Table(table) => object(table).into(),
    }
}

pub(super) fn settings_table<'de, D: Deserializer<'de>>(
    table: D,
) -> Result<Map<String, Value>, D::Error> {
    toml::Table::deserialize(table).map(object)
}

pub(super) fn plugin_tables<'de, D: Deserializer<'de>>(
    tables: D,
) -> Result<PluginTables, D::Error> {
    let tables = BTreeMap::<String, toml::Table>::deserialize(tables)?;
    Ok(tables.into_iter().map(|(plugin, table)| (plugin, object(table))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        text.parse::<Config>().unwrap_err().to_string()
    }

    #[test]
    fn files_work_as_editors_save_them() {
        let plain = "seed = 7\n\n[tick]\nrate = 30\n";
        let expected: Config = plain.parse().unwrap();
        assert_eq!((expected.seed, expected.tick.rate), (7, 30.0));
        let windows = format!("\u{feff}\r\n{}", plain.replace('\n', "\r\n"));
        let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [windows.as_bytes(), &little, &big, plain.replace('\n', "\r").as_bytes()] {
            assert_eq!(Config::from_bytes(bytes).unwrap(), expected);
        }
        assert!(
            Config::from_bytes(b"# caf\xe9").unwrap_err().to_string().contains("save it as UTF-8")
        );
    }

    #[test]
    fn a_misspelt_setting_gets_its_line_and_a_suggestion() {
        assert_eq!(
            error("\n[tick]\nrtae = 30"),
            "line 3: unknown setting `rtae`; did you mean `rate`?"
        );
        assert_eq!(error("[limit]"), "line 1: unknown setting `limit`; did you mean `limits`?");
        assert!(
            error("[tick]\nrate = \"fast\"").starts_with("line 2: `rate = \"fast\"`: invalid type")
        );
    }

    #[test]
    fn senseless_settings_are_refused_by_name() {
        assert_eq!(error("tick.rate = 0"), "`tick.rate` is 0; it must be from 1 to 1000");
        assert!(error("tick.rate = nan").starts_with("`tick.rate` is NaN"));
        assert!(error("workers = 0").starts_with("`workers` is 0"));
        assert!(error("schedule.phases = ['a']").contains("`schedule.default_phase` is `update`"));
    }
}
