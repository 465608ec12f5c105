//! The statements that define things, by name and not yet parsed, and the choice of one load.

use std::collections::HashSet;

use super::{Case, Cursor, Name, Script};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    CreateIfMissing,
    Alter,
}

#[derive(Clone)]
pub struct Definition<'a> {
    pub verb: Verb,
    pub name: Name,
    /// The words between the verb and the kind of thing, such as `TRANSIENT`.
    pub modifiers: Vec<&'static str>,
    /// What follows the name.
    pub body: Cursor<'a>,
}

/// What a `CREATE` or an `ALTER` says before its name.
pub struct Heading {
    pub verb: Verb,
    pub modifiers: Vec<&'static str>,
    pub kind: &'static str,
}

impl Heading {
    /// `None` for any other statement, and for other kinds of things.
    pub fn read(body: &mut Cursor, modifiers: &[&'static str], kinds: &[&'static str]) -> Option<Self> {
        let verb = if body.eat_any(&["CREATE", "ALTER"])? == "ALTER" { Verb::Alter } else { Verb::Create };
        let modifiers = std::iter::from_fn(|| body.eat_any(modifiers)).collect();
        let kind = body.eat_any(kinds)?;
        body.eat("IF EXISTS");
        Some(Self {
            verb: if body.eat("IF NOT EXISTS") { Verb::CreateIfMissing } else { verb },
            modifiers,
            kind,
        })
    }

    pub fn define(self, name: Name, body: Cursor<'_>) -> Definition<'_> {
        Definition { verb: self.verb, name, modifiers: self.modifiers, body }
    }
}

/// The definitions of one kind of thing, in the order of the scripts.
#[derive(Default)]
pub struct Catalog<'a>(pub Vec<Definition<'a>>);

impl<'a> Catalog<'a> {
    /// The things that are created.
    pub fn names(&self) -> Vec<&Name> {
        let mut seen = HashSet::new();
        let created = self.0.iter().filter(|definition| definition.verb != Verb::Alter);
        created.map(|definition| &definition.name).filter(|name| seen.insert(*name)).collect()
    }

    /// The statement that creates `name` as `user` finds it, and the alterations since.
    ///
    /// Later statements of the user's own script count only if nothing else creates it.
    pub fn history(
        &self,
        name: &Name,
        user: Option<Cursor>,
    ) -> Result<Option<(&Definition<'a>, Vec<Cursor<'a>>)>> {
        let mut candidates = self.names();
        candidates.retain(|candidate| candidate.agrees_with(name));
        let name = match candidates[..] {
            [] => return Ok(None),
            [only] => only,
            _ if candidates.contains(&name) => name,
            _ => {
                return Err(Error::sql(format!(
                    "{name} could be any of {}: qualify it",
                    listed(&candidates)
                )));
            }
        };
        let about_it = self.0.iter().filter(|definition| match definition.verb {
            Verb::Alter => definition.name.agrees_with(name),
            _ => definition.name == *name,
        });
        let in_time =
            about_it.clone().filter(|definition| user.is_none_or(|user| !definition.body.follows(&user)));
        Ok(replay(in_time).or_else(|| replay(about_it)))
    }

    /// The same for a table that must exist. `depth` tables have been copied on the way to it.
    pub fn table(
        &self,
        name: &Name,
        user: Option<Cursor>,
        depth: usize,
    ) -> Result<(&Definition<'a>, Vec<Cursor<'a>>)> {
        // This also ends a loop of tables that are copies of each other.
        const MOST_COPIES: usize = 16;
        let message =
            format!("Table '{name}' does not exist. Add its CREATE TABLE, or another --schema file");
        let missing = || user.map_or_else(|| Error::sql(&message), |user| user.error(&message));
        self.history(name, user)?.filter(|_| depth < MOST_COPIES).ok_or_else(missing)
    }
}

fn replay<'d, 'a>(
    definitions: impl Iterator<Item = &'d Definition<'a>>,
) -> Option<(&'d Definition<'a>, Vec<Cursor<'a>>)> {
    let (mut created, mut alterations) = (None, Vec::new());
    for definition in definitions {
        match definition.verb {
            Verb::Alter => alterations.push(definition.body),
            Verb::CreateIfMissing if created.is_some() => {}
            // An alteration in an earlier file than the first CREATE still applies.
            _ if created.replace(definition).is_some() => alterations.clear(),
            _ => {}
        }
    }
    Some((created?, alterations))
}

fn listed(names: &[&Name]) -> String {
    const MOST: usize = 12;
    let mut listed: Vec<_> = names.iter().take(MOST).map(ToString::to_string).collect();
    listed.extend((names.len() > MOST).then(|| format!("and {} more", names.len() - MOST)));
    listed.join(", ")
}

/// The table to load, and the statement that loads it, if there is one.
///
/// A statement for which `is_dry_run` holds gives way to one that really loads.
pub fn choose_load<'d, 'a>(
    tables: &Catalog,
    loads: &'d [Definition<'a>],
    wanted: Option<&str>,
    case: Case,
    is_dry_run: impl Fn(Cursor) -> bool,
) -> Result<(Name, Option<&'d Definition<'a>>)> {
    let names = tables.names();
    let table = match (wanted, loads, &names[..]) {
        (Some(wanted), ..) => find_wanted(wanted, &names, case)?,
        (None, [first, others @ ..], _) if others.iter().all(|load| load.name.agrees_with(&first.name)) => {
            first.name.clone()
        }
        (None, _, [only]) => (*only).clone(),
        (None, _, []) => return Err(Error::sql("the SQL has no CREATE TABLE")),
        _ => {
            return Err(Error::sql(format!(
                "the SQL has several tables; pick one with --table: {}",
                listed(&names)
            )));
        }
    };
    let mut loads: Vec<_> = loads.iter().filter(|load| load.name.agrees_with(&table)).collect();
    if loads.iter().any(|load| !is_dry_run(load.body)) {
        loads.retain(|load| !is_dry_run(load.body));
    }
    let first = loads.first().copied();
    let first_text = first.map_or_default(|first| first.body.rest());
    if let Some((first, other)) = first.zip(loads.iter().find(|load| load.body.rest() != first_text)) {
        let first = first.body.place();
        return Err(other
            .body
            .error(format!("this statement and the one at {first} both load {table}; check one at a time")));
    }
    Ok((table, first))
}

/// A shell eats quotes, so a name that is not found as SQL would read it is tried as it stands.
fn find_wanted(wanted: &str, names: &[&Name], case: Case) -> Result<Name> {
    let script = Script::new("--table", wanted);
    let as_sql = script.lex().ok().and_then(|lexed| {
        let mut cursor = lexed.all();
        cursor.name(case).ok().filter(|_| cursor.is_done())
    });
    let as_typed = Name { database: None, schema: None, object: wanted.into() };
    let found =
        as_sql.into_iter().chain([as_typed]).find(|wanted| names.iter().any(|name| name.agrees_with(wanted)));
    found.ok_or_else(|| Error::sql(format!("the SQL has no table {wanted}; it has: {}", listed(names))))
}
