//! Warnings from how files start: a header that is not the table's, and a line taken for the wrong thing.

use super::infer::column_names;
use super::sample::{Row, Table, read_rows};
use super::trial::Lab;
use super::words::{Tip, listed, plain, shown};
use crate::Warning;
use crate::dialect::Tweak;
use crate::engine::evidence::{HEAD_BYTES, Opening};
use crate::engine::plan::Header;

/// Files whose first rows differ are looked at only up to this number.
const MOST_FIRST_ROWS: usize = 8;

/// One warning of each kind, about the first file that earns it.
pub fn review<'a>(lab: &Lab, openings: impl Iterator<Item = &'a Opening>) -> Vec<Warning> {
    let mut found: Vec<(&'static str, u64, u64, Tip)> = Vec::new();
    for (index, opening) in openings.enumerate() {
        let finding = (opening.is_header || index < MOST_FIRST_ROWS).then(|| examine(lab, opening)).flatten();
        let Some((kind, line, tip)) = finding else { continue };
        match found.iter_mut().find(|known| known.0 == kind) {
            Some(known) => known.1 += opening.files,
            None => found.push((kind, opening.files, line, tip)),
        }
    }
    let warning = |(kind, files, line, tip): (_, _, _, Tip)| Warning {
        first_line: Some(line),
        summary: tip.reason.clone(),
        ..Warning::of_files(kind, files, tip.text())
    };
    found.into_iter().map(warning).collect()
}

fn examine(lab: &Lab, opening: &Opening) -> Option<(&'static str, u64, Tip)> {
    let (plan, file) = (lab.plan(), lab.file(opening.file));
    let (table, rows) =
        (Table::of(plan), read_rows(plan.syntax()?, &opening.text, opening.text.len() < HEAD_BYTES));
    let option = |tweak: Tweak| lab.option(&[tweak]).unwrap_or_default();
    let line = |row: usize| 1 + row.checked_sub(1).map_or(0, |before| rows[before].lines);
    // A header that never ends is the whole file, which has a warning of its own.
    if opening.is_header
        && matches!(plan.header, Header::Skip(_))
        && !opening.text.ends_with(b"\n")
        && opening.text.contains(&b'\r')
    {
        return None;
    }
    if !opening.is_header {
        let is_header =
            rows.first().is_some_and(|row| table.names_in(row) == table.0.len() && table.loads(row));
        return is_header.then(|| {
            (
                "header_loaded",
                1,
                Tip::new(format!("The header of {file} loads as a row."), option(Tweak::SkipHeader(1))),
            )
        });
    }
    let (at, header) = rows.iter().enumerate().max_by_key(|(_, row)| table.names_in(row))?;
    let last = rows.last().filter(|row| {
        table.loads(row)
            && table.names_in(row) == 0
            && (table.has_typed_value(row) || table.is_named_by(header))
    });
    if let (Some(_), Header::Skip(lines @ 1..) | Header::SkipRecords(lines @ 1..)) = (last, plan.header) {
        let line = line(rows.len() - 1);
        let reason = format!(
            "Line {line} of {file} is skipped as a header, but it looks like a row, which is then lost."
        );
        return Some(("row_skipped", line, Tip::new(reason, option(Tweak::SkipHeader(lines - 1)))));
    }
    let (kind, tip) = match plan.header {
        Header::Names { case_sensitive } => by_name(&table, header, case_sensitive, file)?,
        _ if header.count == 1
            && table.0.len() > 1
            && plan.syntax()?.widths.is_empty()
            && !header.values().any(|text| {
                text.iter().filter(|byte| b",;|\t".contains(byte)).count() + 1 == table.0.len()
            }) =>
        {
            return None;
        }
        _ => by_position(lab, &table, header, file)?,
    };
    Some((kind, line(at), tip))
}

fn by_name(table: &Table, header: &Row, case_sensitive: bool, file: &str) -> Option<(&'static str, Tip)> {
    let same = |name: &[u8], column: &str| {
        if case_sensitive {
            name == column.as_bytes()
        } else {
            String::from_utf8_lossy(name).to_uppercase() == column.to_uppercase()
        }
    };
    let unknown = listed(
        header.values().filter(|name| !table.0.iter().any(|column| same(name, &column.name))).map(shown),
        5,
    );
    let unfilled = table.0.iter().filter(|column| !header.values().any(|name| same(name, &column.name)));
    let unfilled =
        Some(listed(unfilled.map(|column| column.name.clone()), 5)).filter(|names| !names.is_empty());
    let fix =
        format!("They are {unknown}.{}", unfilled.map_or_default(|names| format!(" Nothing fills {names}.")));
    (!unknown.is_empty()).then(|| {
        (
            "header_mismatch",
            Tip::new(
                format!("The header of {file} has names that match no column, so those fields are dropped."),
                fix,
            ),
        )
    })
}

fn by_position(lab: &Lab, table: &Table, header: &Row, file: &str) -> Option<(&'static str, Tip)> {
    let columns: Vec<_> = table.0.iter().map(|column| plain(&column.name)).collect();
    let (names, usual): (Vec<_>, _) = (
        header.values().map(plain).collect(),
        column_names(&header.values().map(Vec::from).collect::<Vec<_>>(), header.fields.len()),
    );
    // A longer or shorter form of a name will do, unless it is that of another column.
    let agrees = |&position: &usize| {
        let (name, column) = (&names[position], &columns[position]);
        name == column
            || plain(&usual[position]) == *column
            || !columns.contains(name) && (name.contains(column) || column.contains(name))
    };
    let differing: Vec<_> =
        (0..names.len().min(columns.len())).filter(|position| !agrees(position)).collect();
    let pairs = differing.iter().map(|&position| {
        format!("{} goes into {}", shown(&header.fields[position].0), table.0[position].name)
    });
    let pairs = Some(listed(pairs, 3)).filter(|pairs| !pairs.is_empty())?;
    let order = names
        .iter()
        .map(|name| Some(table.0[columns.iter().position(|column| column == name)?]))
        .collect::<Option<Vec<_>>>();
    Some(match order {
        Some(order) => {
            let list: Vec<_> = order.iter().map(|column| lab.load.dialect.quoted(&column.name)).collect();
            let reason = format!(
                "The header of {file} has the table's columns in another order, and fields load by position."
            );
            (
                "header_reordered",
                Tip::new(
                    reason,
                    format!("So {pairs}. List the columns in the file's order: ({}).", list.join(", ")),
                ),
            )
        }
        None => (
            "header_mismatch",
            Tip::new(
                format!(
                    "The header of {file} names other columns than the table's, and fields load by position."
                ),
                format!("So {pairs}."),
            ),
        ),
    })
}
