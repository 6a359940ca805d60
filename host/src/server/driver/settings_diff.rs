//! Says which settings differ between two configs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{config::Config, util::text::printable};

const MAX_LISTED: usize = 32;
const MAX_TEXT_BYTES: usize = 200;

/// The first settings that differ, each with its `name` and, as text, its value `before` and `after`.
/// A value is null where the setting is absent.
pub(crate) fn changed_settings(before: &Config, after: &Config) -> Vec<Value> {
    let mut changes = Vec::new();
    compare(&mut Vec::new(), &json!(before), &json!(after), &mut changes);
    changes
}

fn compare<'a>(
    path: &mut Vec<&'a str>,
    before: &'a Value,
    after: &'a Value,
    changes: &mut Vec<Value>,
) {
    if before == after || changes.len() == MAX_LISTED {
        return;
    }
    let tables = [before, after].into_iter().filter_map(Value::as_object);
    let keys: BTreeSet<&String> = tables.flat_map(|it| it.keys()).collect();
    if keys.is_empty() {
        // A service's address may be its secret, as a webhook's is.
        let is_secret = matches!(path[..], ["services", _, "url"]);
        let shown = |value: &Value| match value {
            Value::Null => None,
            _ if is_secret => Some("(hidden)".to_owned()),
            _ => Some(printable(&value.to_string(), MAX_TEXT_BYTES).into_owned()),
        };
        let name = printable(&path.join("."), MAX_TEXT_BYTES).into_owned();
        changes.push(json!({"name": name, "before": shown(before), "after": shown(after)}));
    }
    for key in keys {
        path.push(key);
        compare(path, &before[key], &after[key], changes);
        path.pop();
    }
}
