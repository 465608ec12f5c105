//! A load for files that come with no SQL.
//!
//! The format is inferred from the start of the first file. Then all rows are read as text, and
//! each column gets a type that holds every one of its values.

use std::collections::HashSet;

use crate::advice::format::{LIKELY_ENCODINGS, Sniffed, Sniffer};
use crate::advice::infer::{Design, Profiler, Profiles, column_names, identifier};
use crate::advice::{MOST_FIELDS, describe};
use crate::dialect::{JsonRows, Request, Script, Tweak, Type};
use crate::engine::evidence::Evidence;
use crate::engine::fault::FaultKind;
use crate::engine::plan::{Format, Header, Mapping};
use crate::engine::segment::Intake;
use crate::source::{Access, Entry};
use crate::value::text::is_unprintable;
use crate::value::{Kind, ValueError};
use crate::{Check, Dialect, Error, Input, Load, LoadBuilder, Result, Warning};

/// A table and format that fit some files, made by [`LoadBuilder::infer`].
#[derive(Clone, Debug)]
pub struct Inferred {
    pub(crate) load: Load,
    pub(crate) files: Input,
}

impl Inferred {
    /// The `CREATE TABLE` and the load, in the dialect's syntax.
    pub fn sql(&self) -> &str {
        self.load.inferred_sql.as_deref().unwrap_or_default()
    }

    /// A run over the same files. It shows any rows that no table would take.
    pub fn check<'a>(&self) -> Check<'a> {
        self.load.check([self.files.clone()])
    }
}

impl LoadBuilder {
    /// Reads the files whole, and infers a table and a format under which no value changes. The
    /// builder's options apply on top, and [`table`](Self::table) names the table.
    ///
    /// ```
    /// # use loadgate::{Input, Load};
    /// let inferred = Load::builder().infer([Input::bytes("prices.csv", &b"zip;price\n02134;9.50\n"[..])])?;
    /// assert!(inferred.sql().contains(r#""ZIP"   VARCHAR(16)"#) && inferred.sql().contains("NUMBER(18,2)"));
    /// assert_eq!(inferred.check().run()?.totals.rows_loaded, 1);
    /// # Ok::<(), loadgate::Error>(())
    /// ```
    pub fn infer(self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Result<Inferred> {
        self.infer_with(inputs, |check| check)
    }

    /// The same, where `configure` sets how the files are read, such as with how many threads.
    pub fn infer_with<'a>(
        self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        configure: impl Fn(Check<'a>) -> Check<'a>,
    ) -> Result<Inferred> {
        let (dialect, mut request) = self.into_options()?;
        let files = Input::rereadable(inputs.into_iter().map(Into::into))?;
        let first = files.entries()?.into_iter().find(|entry| entry.size != Some(0));
        let first = first.ok_or_else(|| {
            Error::NoInput("there is no data to infer a table from; name a file that has some".into())
        })?;
        let stem = first.relative.split('.').next().and_then(identifier);
        let table = dialect.folded(&request.table.take().or(stem).unwrap_or("feed".into()));
        let inference = Inference { dialect, request, table, first };
        let load = inference.load(|load| configure(load.check([files.clone()])))?;
        Ok(Inferred { load, files })
    }
}

struct Inference {
    dialect: Dialect,
    /// The user's options.
    request: Request,
    table: String,
    first: Entry,
}

impl Inference {
    fn load<'a>(&self, check: impl Fn(&Load) -> Check<'a>) -> Result<Load> {
        let (mut sniffed, mut profiles, mut evidence) = self.read(None, &check)?;
        let mut warning = None;
        let is_garbled =
            evidence.keys.iter().any(|key| key.0 == Some(FaultKind::Value(ValueError::InvalidUtf8)));
        let legacy = LIKELY_ENCODINGS
            .into_iter()
            .find(|&name| self.dialect.spell(&Tweak::Encoding(name.into())).is_some());
        // Text that is partly UTF-8 would be changed by another encoding.
        if let Some(name) = legacy.filter(|_| {
            is_garbled
                && !profiles.has_non_ascii
                && json_rows(&sniffed).is_none()
                && !self.request.shorthands.iter().any(|tweak| matches!(tweak, Tweak::Encoding(_)))
        }) {
            (sniffed, profiles, evidence) = self.read(Some(Tweak::Encoding(name.into())), &check)?;
            let text = format!(
                "The text is not UTF-8, and is taken to be {name}. If its accented letters come out wrong, name another with --encoding."
            );
            warning = Some(Warning::new("encoding_assumed", 1, text));
        }
        let has_blank_line = evidence
            .exhibits
            .iter()
            .flat_map(|exhibit| &exhibit.samples)
            .any(|sample| sample.record.trim_ascii().is_empty());
        sniffed
            .tweaks
            .extend((has_blank_line && json_rows(&sniffed).is_none()).then_some(Tweak::SkipBlankLines));
        sniffed.tweaks.retain(|tweak| *tweak != Tweak::NoEscape || profiles.has_backslash);
        let (design, names) = self.design(&mut sniffed, &profiles)?;
        sniffed.tweaks.extend(design.tweaks.iter().cloned());
        let load = self
            .build(&design, &names, &sniffed.tweaks)?
            .adjusted(|statement| statement.warnings.extend(warning.into_iter().chain(sniffed.warning)));
        // The warning is read before a run resolves the statement again.
        Ok(Load { is_adjusted: false, ..load })
    }

    /// Infers the format, and reads every row as text.
    fn read<'a>(
        &self,
        encoding: Option<Tweak>,
        check: impl Fn(&Load) -> Check<'a>,
    ) -> Result<(Sniffed, Profiles, Evidence)> {
        let (dialect, name) = (self.dialect, &self.first.name.in_results);
        let (whole, usual) = (Design::uniform(Type::Document, 1), ["value".to_owned()]);
        let stand_in = self.build(&whole, &usual, encoding.as_slice())?;
        let plan = &stand_in.statement.plan;
        let (mut given, default) = (
            self.request.shorthands.clone(),
            dialect.resolve(&bare(&format!("CREATE TABLE t (\n{})", whole.sql(dialect, &usual))), &[])?.plan,
        );
        let delimiter = |plan: &crate::engine::Plan| plan.syntax().map(|syntax| syntax.delimiter.clone());
        given.extend(
            (delimiter(plan) != delimiter(&default)
                && plan.syntax().is_some_and(|syntax| syntax.delimiter != b","))
            .then_some(Tweak::Delimiter(String::new())),
        );
        let skips_lines = matches!(plan.header, Header::Skip(1..) | Header::SkipRecords(1..));
        given.extend(skips_lines.then_some(Tweak::SkipHeader(0)));
        let sniffer = Sniffer { dialect, plan, given: &given, has_table: false };
        let (_, mut sniffed) = sniffer.open(&self.first, &Access::default()).map_err(Error::read(name))?;
        sniffed.tweaks.extend(encoding);
        let refusal = match sniffed
            .tweaks
            .iter()
            .find(|tweak| dialect.spell(tweak).is_none() || matches!(tweak, Tweak::Parquet { .. }))
        {
            Some(Tweak::Parquet { .. }) => {
                Some("is Parquet, which states its own columns; give the table with --schema".into())
            }
            Some(tweak) => {
                Some(format!("{}, which {dialect} cannot read", describe(tweak).unwrap_or_default()))
            }
            None => (sniffed.width > MOST_FIELDS)
                .then(|| format!("has over {MOST_FIELDS} fields in a row, the limit for inferring a table")),
        };
        refusal.map_or(Ok(()), |refusal| Err(Error::Usage(format!("{name} {refusal}"))))?;

        let is_json = json_rows(&sniffed).is_some();
        let load = match is_json {
            true => self.build(&whole, &usual, &with_whole_documents(&sniffed.tweaks, true))?,
            false => self.build(
                &Design::uniform(Type::Text(1), sniffed.width),
                &names_of(&sniffed),
                &sniffed.tweaks,
            )?,
        };
        let load = load.adjusted(|statement| {
            if let Format::Json(format) = &mut statement.plan.format {
                format.mapping = Mapping::Whole;
            }
            for rule in statement.plan.columns.iter_mut().map(|column| &mut column.rule) {
                rule.nulls.words.retain(|word| word != br"\N");
                if let Kind::Text(text) = &mut rule.kind {
                    text.max_len = usize::MAX;
                }
            }
        });
        let profiler = Profiler::new(dialect, is_json);
        let (_, evidence) = check(&load).fail_fast(false).prepare(Intake::Every)?.scan(&[&profiler], None)?;
        Ok((sniffed, profiler.finish(), evidence))
    }

    fn design(&self, sniffed: &mut Sniffed, profiles: &Profiles) -> Result<(Design, Vec<String>)> {
        let found: Vec<_> = profiles.columns.iter().map(|(_, profile)| profile).collect();
        if json_rows(sniffed).is_none() {
            let (names, text) = (names_of(sniffed), Design::uniform(Type::Text(16), sniffed.width));
            let nulls = self.build(&text, &names, &sniffed.tweaks)?.statement.plan.columns[0]
                .rule
                .nulls
                .words
                .clone();
            return Ok((
                if found.is_empty() {
                    text
                } else {
                    Design::fitting(self.dialect, &found, nulls == [br"\N"])
                },
                names,
            ));
        }
        let keys: Vec<_> =
            profiles.columns.iter().map(|(key, _)| String::from_utf8_lossy(key).into_owned()).collect();
        let distinct: HashSet<_> = keys
            .iter()
            .filter(|key| !key.is_empty() && !key.contains(is_unprintable))
            .map(|key| key.to_uppercase())
            .collect();
        let are_whole = profiles.is_irregular || keys.is_empty() || distinct.len() < keys.len();
        sniffed.tweaks = with_whole_documents(&sniffed.tweaks, are_whole);
        Ok(if are_whole {
            (Design::uniform(Type::Document, 1), vec!["document".into()])
        } else {
            (Design::fitting(self.dialect, &found, false), keys)
        })
    }

    /// The user's options go over the inferred ones, and the SQL states the result.
    fn build(&self, design: &Design, names: &[String], tweaks: &[Tweak]) -> Result<Load> {
        let (dialect, columns) = (self.dialect, design.sql(self.dialect, names));
        let script =
            |format: &str| dialect.script(&self.table, &columns, format, &self.first.name.in_results);
        let inferred = dialect.resolve(&bare(&format!("CREATE TABLE t (\n{columns})")), tweaks)?;
        let request = Request { scripts: bare(&script(&inferred.format)).scripts, ..self.request.clone() };
        let statement = dialect.resolve(&request, &[])?;
        Ok(Load {
            inferred_sql: Some(script(&statement.format)),
            dialect,
            request: request.into(),
            statement: statement.into(),
            sql_files: Vec::new(),
            is_adjusted: false,
        })
    }
}

fn bare(sql: &str) -> Request {
    Request { scripts: vec![Script::new("the inferred SQL", sql)], ..Request::default() }
}

/// A header that picks the columns must have their very names.
fn names_of(sniffed: &Sniffed) -> Vec<String> {
    if sniffed.tweaks.contains(&Tweak::MatchHeader) && sniffed.names.len() == sniffed.width {
        return sniffed
            .names
            .iter()
            .map(|name| String::from_utf8_lossy(name).replace(char::is_control, " "))
            .collect();
    }
    column_names(&sniffed.names, sniffed.width)
}

fn json_rows(sniffed: &Sniffed) -> Option<JsonRows> {
    sniffed.tweaks.iter().find_map(|tweak| if let Tweak::Json(rows) = tweak { Some(*rows) } else { None })
}

fn with_whole_documents(tweaks: &[Tweak], are_whole: bool) -> Vec<Tweak> {
    let changed = |tweak: &Tweak| {
        if let Tweak::Json(rows) = tweak {
            Tweak::Json(JsonRows { are_whole, ..*rows })
        } else {
            tweak.clone()
        }
    };
    tweaks.iter().map(changed).collect()
}
