//! `COPY INTO`: gathering its options from the statement, its stage, its table and named formats.

use super::script::{Definitions, IN_PIPE};
use super::settings::{Setting, Settings};
use super::table::Table;
use super::{CASE, format};
use crate::cloud::redact_url;
use crate::dialect::location::Location;
use crate::dialect::sql::{Catalog, Cursor, Definition, Kind, Name, Script, as_text};
use crate::source::FileName;
use crate::{Error, Result};

/// Clauses of a COPY that only give access to the files. Their values are never shown.
const ACCESS_CLAUSES: [&str; 3] = ["CREDENTIALS", "ENCRYPTION", "STORAGE_INTEGRATION"];

/// What the SQL says about a load, not yet checked.
#[derive(Default)]
pub struct Stated {
    pub format: Settings,
    pub copy: Settings,
    pub columns: Option<Vec<usize>>,
    pub from: Option<Location>,
    /// The table whose stage `from` is, if it is a table stage.
    pub stage_owner: Option<String>,
    pub states_format: bool,
    pub transform: Option<String>,
    /// There are several file formats, and no COPY to choose one.
    pub unchosen_formats: bool,
}

impl Stated {
    pub fn gather(definitions: &Definitions, table: &Table, copy: Option<&Definition>) -> Result<Self> {
        let mut stated = Self::default();
        let user = copy.map(|copy| copy.body);
        // What a table or stage says holds until the statement says otherwise.
        let (table_format, table_options) =
            (table.properties.get("STAGE_FILE_FORMAT"), table.properties.get("STAGE_COPY_OPTIONS"));
        stated.take_defaults(definitions, user, table_format, table_options)?;
        let Some(copy) = copy else { return stated.without_copy(definitions) };

        let mut body = copy.body;
        stated.columns =
            body.optional_group()?.map(|list| table.definition.find_all(list, CASE)).transpose()?;
        let mut of_query = Settings::default();
        let from = if !body.eat("FROM") {
            format!("@%\"{}\"", table.name.replace('"', "\"\""))
        } else if let Some(query) = body.optional_group()? {
            let from;
            (stated.transform, from, of_query) =
                read_query(query).map(|(query, from, settings)| (Some(query), from, settings))?;
            from
        } else {
            read_location(&mut body)?
        };
        stated.read_from(definitions, &from, copy.body)?;
        stated.apply(definitions, user, of_query)?;
        if copy.modifiers.contains(&IN_PIPE) {
            stated.override_with(definitions, &Script::new("a pipe's default", "ON_ERROR = SKIP_FILE"))?;
        }
        stated.apply(definitions, user, Settings::read(body)?)?;
        stated.states_format = true;
        Ok(stated)
    }

    /// With no COPY, a lone stage or file format is taken to be meant for the table.
    fn without_copy(mut self, definitions: &Definitions) -> Result<Self> {
        if let [stage] = definitions.stages.names()[..] {
            let properties = self.take_stage(definitions, stage, None)?;
            self.from = Some(stage_location(&stage.to_string(), &stage.object, properties.get("URL"), "")?);
        }
        match definitions.formats.names()[..] {
            _ if self.states_format => {}
            [] => {}
            [only] => {
                (self.format, self.states_format) =
                    (properties(&definitions.formats, only, None)?.unwrap_or_default(), true)
            }
            _ => self.unchosen_formats = true,
        }
        Ok(self)
    }

    /// Applies options as they would be typed in a COPY or a file format, each by itself.
    pub fn override_with(&mut self, definitions: &Definitions, options: &Script) -> Result<()> {
        let lexed = options.lex()?;
        let mut settings = Settings::read(lexed.all())?;
        let mut format = settings.take_all(format::is_option);
        if let Some(clause) = settings.take("FILE_FORMAT") {
            let mut inside = read_format(definitions, None, &clause)?;
            inside.override_with(format);
            format = inside;
        }
        self.states_format |= format.iter().next().is_some();
        let format = resolve_name(definitions, None, format)?;
        if let Some(kind) = format.get("TYPE") {
            // Another type leaves the options of the old one behind.
            let kind = kind.keyword()?;
            self.format.take_all(|name| format::is_option(name) && !format::has_option(&kind, name));
        }
        self.format.override_with(format);
        // The two ways to pick files, and the two spellings of one switch, replace each other.
        for (a, b) in [("FILES", "PATTERN"), ("TRUNCATECOLUMNS", "ENFORCE_LENGTH")] {
            if settings.get(a).or(settings.get(b)).is_some() {
                self.copy.take_all(|name| name == a || name == b);
            }
        }
        self.apply(definitions, None, settings)
    }

    /// Applies the clauses of a COPY. A format there replaces the whole of any other.
    fn apply(
        &mut self,
        definitions: &Definitions,
        user: Option<Cursor>,
        mut clauses: Settings,
    ) -> Result<()> {
        clauses.take_all(|name| ACCESS_CLAUSES.contains(&name));
        if let Some(clause) = clauses.take("FILE_FORMAT") {
            self.format = read_format(definitions, user, &clause)?;
        }
        self.copy.override_with(clauses);
        Ok(())
    }

    fn take_defaults(
        &mut self,
        definitions: &Definitions,
        user: Option<Cursor>,
        format: Option<&Setting>,
        options: Option<&Setting>,
    ) -> Result<()> {
        if let Some(format) = format {
            (self.format, self.states_format) = (read_format(definitions, user, format)?, true);
        }
        options.map_or(Ok(()), |options| options.settings().map(|options| self.copy.override_with(options)))
    }

    fn take_stage(
        &mut self,
        definitions: &Definitions,
        name: &Name,
        user: Option<Cursor>,
    ) -> Result<Settings> {
        let stage = properties(&definitions.stages, name, user)?.unwrap_or_default();
        self.take_defaults(definitions, user, stage.get("FILE_FORMAT"), stage.get("COPY_OPTIONS"))?;
        Ok(stage)
    }

    fn read_from(&mut self, definitions: &Definitions, from: &str, user: Cursor) -> Result<()> {
        let Some(staged) = from.strip_prefix('@') else {
            self.from = Some(url_location(&redact_url(from), ""));
            return Ok(());
        };
        let mut is_quoted = false;
        let is_path_start = |character| {
            is_quoted ^= character == '"';
            character == '/' && !is_quoted
        };
        let (stage, path) = staged.split_once(is_path_start).unwrap_or((staged, ""));
        if stage == "~" || stage.contains('%') {
            let table = stage.split_once('%').and_then(|(_, table)| parse_name(table).ok());
            self.stage_owner = table.map(|table| table.object);
            let owner = self.stage_owner.as_deref().unwrap_or("~");
            let name = FileName { in_results: path.into(), in_rejects: format!("@{owner}/{path}") };
            let spellings = vec![format!("@{}/{path}", stage.replace('"', ""))];
            self.from = Some(Location { spellings, storage_path: name.in_rejects.clone(), name });
            return Ok(());
        }
        let name = parse_name(stage)
            .map_err(|_| user.error("syntax error: the stage after FROM has no valid name"))?;
        let properties = self.take_stage(definitions, &name, Some(user))?;
        self.from = Some(stage_location(stage, &name.object, properties.get("URL"), path)?);
        Ok(())
    }

    /// The format as it would stand in a COPY, with the copy option that a header needs.
    pub fn format_clause(&self) -> String {
        let implied_type = self.format.get("TYPE").is_none().then(|| "TYPE = CSV".to_owned());
        let settings = self.format.iter().filter(|setting| setting.name != "COMMENT").map(Setting::to_string);
        let settings: Vec<_> = implied_type.into_iter().chain(settings).collect();
        let matching = self.copy.get("MATCH_BY_COLUMN_NAME").map_or_default(|setting| format!(" {setting}"));
        format!("FILE_FORMAT = ({}){matching}", settings.join(" "))
    }
}

fn read_location(body: &mut Cursor) -> Result<String> {
    if body.kind() == Some(Kind::String) {
        return body.string().map(as_text);
    }
    body.take(Kind::Location, "a stage or a quoted URL").map(String::from)
}

/// A query with `@~` for its stage, that stage, and the options that follow it.
fn read_query(query: Cursor) -> Result<(String, String, Settings)> {
    if !cfg!(feature = "sql") {
        return Err(
            query.error("a COPY that loads from a SELECT needs a loadgate that is built with --features sql")
        );
    }
    let mut rest = query;
    rest.expect("SELECT")?;
    rest.skip_to(&["FROM"])?;
    rest.expect("FROM")?;
    let (items, from, mut settings) =
        (query.text_until(rest), read_location(&mut rest)?, Settings::default());
    let mut alias = "";
    while !rest.is_done() {
        match rest.optional_group()? {
      Some(options) => settings = Settings::read(options)?,
      None if alias.is_empty() && rest.eat("AS") => {}
      None if alias.is_empty() && !["WHERE", "ORDER", "LIMIT", "GROUP", ","].iter().any(|word| rest.is_at(word)) => alias = rest.advance(),
      None => return Err(rest.error("002098 (0A000): SQL compilation error:\nCOPY statement only supports simple SELECT from stage statements for import.")),
    }
    }
    Ok((format!("{items} @~ {alias}"), from, settings))
}

fn url_location(url: &str, path: &str) -> Location {
    let whole =
        if url.ends_with('/') || path.is_empty() { format!("{url}{path}") } else { format!("{url}/{path}") };
    let key = whole
        .split_once("://")
        .map_or(&*whole, |(_, rest)| rest.split_once('/').map_or("", |(_bucket, key)| key));
    let name = FileName { in_results: whole.clone(), in_rejects: key.into() };
    Location { storage_path: key.into(), name, spellings: vec![whole] }
}

fn stage_location(typed: &str, name: &str, url: Option<&Setting>, path: &str) -> Result<Location> {
    let mut location = match url {
        Some(url) => url_location(&format!("{}/", redact_url(url.text()?).trim_end_matches('/')), path),
        None => {
            let in_results = format!("{}/{path}", name.to_lowercase());
            Location {
                spellings: Vec::new(),
                storage_path: in_results.clone(),
                name: FileName { in_results, in_rejects: String::new() },
            }
        }
    };
    location.name.in_rejects = path.into();
    location.spellings.splice(..0, [typed, name].map(|stage| format!("@{stage}/{path}")));
    Ok(location)
}

fn parse_name(text: &str) -> Result<Name> {
    let script = Script::new("", text);
    let lexed = script.lex()?;
    let mut cursor = lexed.all();
    cursor.name(CASE).and_then(|name| cursor.expect_end("").map(|()| name))
}

/// The properties of a stage or file format, with all that was altered since.
fn properties(catalog: &Catalog, name: &Name, user: Option<Cursor>) -> Result<Option<Settings>> {
    let Some((created, alterations)) = catalog.history(name, user)? else { return Ok(None) };
    let mut settings = Settings::read(created.body)?;
    for mut alteration in alterations {
        if !alteration.is_at("SET TAG") && alteration.eat("SET") {
            settings.override_with(Settings::read(alteration)?);
        }
    }
    Ok(Some(settings))
}

/// The value of a `FILE_FORMAT` clause: a name, or settings in parentheses.
fn read_format(definitions: &Definitions, user: Option<Cursor>, clause: &Setting) -> Result<Settings> {
    match clause.list() {
        Ok([name]) => named_format(definitions, user, clause, name),
        _ => resolve_name(definitions, user, clause.settings()?),
    }
}

/// Puts a named format's settings in place of `FORMAT_NAME`, under any that stand beside it.
fn resolve_name(definitions: &Definitions, user: Option<Cursor>, mut settings: Settings) -> Result<Settings> {
    let Some(name) = settings.take("FORMAT_NAME") else { return Ok(settings) };
    let mut named = named_format(definitions, user, &name, name.text()?)?;
    named.override_with(settings);
    Ok(named)
}

fn named_format(
    definitions: &Definitions,
    user: Option<Cursor>,
    clause: &Setting,
    name: &str,
) -> Result<Settings> {
    let name = parse_name(name).map_err(|_: Error| clause.invalid())?;
    properties(&definitions.formats, &name, user)?.ok_or_else(|| {
        clause.error(format!("SQL compilation error: File format '{name}' does not exist. Add its CREATE FILE FORMAT, or another --schema file"))
    })
}
