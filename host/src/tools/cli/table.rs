//! Outside text and JSON as a terminal can show them, and text in columns.

use serde_json::Value;

pub fn aligned<const COLUMNS: usize>(rows: Vec<[String; COLUMNS]>) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let line = |row: &[String; COLUMNS]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Text from a file or an address must not be able to drive the terminal.
pub fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] })
        .collect()
}

pub fn text(value: &Value) -> String {
    plain(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

pub fn decimal(value: &Value, places: usize) -> String {
    format!("{:.places$}", value.as_f64().unwrap_or_default())
}
