//! Trying a fix: the engine runs again, with the option changed, on a sample in memory.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use super::words::{counted, listed};
use crate::column::{Batch, TextFormat};
use crate::dialect::{Request, Script, Statement, Tweak};
use crate::engine::evidence::{CauseKey, Exhibit, Head, Sample};
use crate::engine::plan::{ErrorLimit, Fill, Format, Header};
use crate::engine::rows::{ERROR_COLUMNS, Extras};
use crate::engine::segment::{Intake, Parcel, Route, Step};
use crate::engine::{Job, Plan};
use crate::source::{Access, Compression, Decoding, Entry, Origin};
use crate::sync::{lock, unlocked};
use crate::{Error, Load, Result, Simd};

/// So many of a file's first rows show what a fix does to those that load now.
const HEAD_ROWS: u64 = 200;

/// A load that has run, and the means to run variations of it.
pub struct Lab<'a> {
    pub load: &'a Load,
    pub statement: &'a Statement,
    pub entries: &'a [Entry],

    /// The user has no SQL for the format, and so needs options of the command.
    pub is_inferred: bool,
    /// The number of causes, and of warnings, for which fixes are tried.
    pub max_advised: usize,
    /// What the statement makes of the start of each file, once it has been needed.
    pub heads: RefCell<HashMap<usize, Rc<Outcome>>>,
}

/// What became of a sample.
#[derive(Default, PartialEq)]
pub struct Outcome {
    pub good: u64,
    pub rejected: u64,
    causes: Vec<(CauseKey, u64)>,
    /// The values of each good row, by its line.
    rows: HashMap<Vec<u8>, Vec<Vec<u8>>>,
}

impl Outcome {
    pub fn count(&self, wanted: impl Fn(&CauseKey) -> bool) -> u64 {
        self.causes.iter().filter(|(key, _)| wanted(key)).map(|(_, count)| count).sum()
    }
}

/// A fix that helps, and what it did.
pub struct Tried {
    pub text: String,
    pub rescued: u64,
    /// The columns in which it changes values that load now.
    pub changed: Vec<usize>,
}

impl Lab<'_> {
    pub fn plan(&self) -> &Plan {
        &self.statement.plan
    }

    /// The words that ask for these options, if the statement can take them.
    pub fn option(&self, tweaks: &[Tweak]) -> Option<String> {
        self.vary(tweaks).map(|varied| self.instruction(tweaks, &varied))
    }

    pub fn file(&self, file: usize) -> &str {
        &self.entries[file].name.in_results
    }

    /// The statement with these options over its own. `None` if the warehouse has no such thing.
    pub fn vary(&self, tweaks: &[Tweak]) -> Option<Statement> {
        let dialect = self.load.dialect;
        tweaks.iter().try_for_each(|tweak| dialect.spell(tweak).map(drop))?;
        let is_imposed =
            |old: &&Tweak| dialect.spell(old).is_none() && !tweaks.iter().any(|new| new.replaces(old));
        let request = Request {
            scripts: vec![Script::new("SQL", &self.statement.restated)],
            shorthands: self.load.request.shorthands.iter().filter(is_imposed).cloned().collect(),
            maps: self.load.request.maps.clone(),
            ..Request::default()
        };
        let mut varied = dialect.resolve(&request, tweaks).ok()?;
        // MatrixOne restates every table as an external one, which loses NOT NULL.
        for (new, old) in varied.plan.columns.iter_mut().zip(&self.plan().columns) {
            new.rule.nullable = old.rule.nullable;
        }
        Some(varied)
    }

    /// An option that changes the kind of format may take the delimiter with it.
    pub fn keeping_delimiter(&self, tweak: Tweak) -> Vec<Tweak> {
        let delimiter =
            |plan: &Plan| plan.syntax().map(|syntax| String::from_utf8_lossy(&syntax.delimiter).into_owned());
        let mut tweaks = vec![tweak];
        let varied = self.vary(&tweaks).and_then(|varied| delimiter(&varied.plan));
        tweaks
            .extend(delimiter(self.plan()).filter(|old| Some(old) != varied.as_ref()).map(Tweak::Delimiter));
        tweaks
    }

    /// What to type for these options, and what to take out.
    pub fn instruction(&self, tweaks: &[Tweak], varied: &Statement) -> String {
        let options: Vec<_> = tweaks
            .iter()
            .filter_map(|tweak| self.load.dialect.spell(tweak))
            .filter(|text| !text.is_empty())
            .collect();
        let clauses = format!("{} {}", varied.format, options.join(" "));
        let kept = option_names(&clauses);
        let dropped = listed(
            option_names(&self.statement.format)
                .into_iter()
                .filter(|name| !kept.contains(name))
                .map(String::from),
            9,
        );
        let flags = tweaks.iter().map(Tweak::flag).collect::<Option<Vec<_>>>().filter(|_| self.is_inferred);
        let escaped = ['\\', '"', '$', '`']
            .iter()
            .fold(options.join(" "), |text, &mark| text.replace(mark, &format!("\\{mark}")));
        let flags = flags.map(|flags| flags.join(" ")).or(self
            .load
            .inferred_sql
            .as_ref()
            .map(|_| format!("--with \"{escaped}\"")));
        let flags = flags.map_or_default(|flags| format!(" (here: {flags})"));
        match (options.join(" "), dropped) {
            (options, dropped) if options.is_empty() => format!("Remove {dropped}."),
            (options, dropped) if dropped.is_empty() => format!("Use {options}{flags}."),
            (options, dropped) => format!("Use {options}, and remove {dropped}."),
        }
    }

    /// Tries options on some rejects, and on the start of their file.
    pub fn try_options(&self, exhibit: &Exhibit, samples: &[&Sample], tweaks: &[Tweak]) -> Option<Tried> {
        let varied = self.vary(tweaks)?;
        let tried = self.try_plan(exhibit, samples, &varied.plan)?;
        Some(Tried { text: format!("{} {}", self.instruction(tweaks, &varied), tried.text), ..tried })
    }

    /// Tries options that bear on where records start, and so on the start of the file alone.
    pub fn try_on_head(&self, head: &Head, tweaks: &[Tweak]) -> Option<String> {
        let varied = self.vary(tweaks)?;
        let (before, after) = (self.as_it_is(head), self.run_head(head, &varied.plan));
        let cleared = before.rejected.checked_sub(after.rejected).filter(|&cleared| cleared > 0)?;
        Some(format!(
            "{} Tried on the start of the file, it clears {}.",
            self.instruction(tweaks, &varied),
            counted(cleared, "reject")
        ))
    }

    /// `None` if the plan rescues nothing, or rejects a row that loads now.
    pub fn try_plan(&self, exhibit: &Exhibit, samples: &[&Sample], plan: &Plan) -> Option<Tried> {
        let rejects = self.run_samples(exhibit, samples, plan);
        let is_elsewhere = |(kind, _, column): &CauseKey| {
            kind.is_some_and(|kind| !kind.is_structural())
                && (*column != exhibit.key.2 || exhibit.key.0.is_some_and(|kind| kind.is_structural()))
        };
        let (rescued, moved) = (rejects.good, rejects.count(is_elsewhere));
        if rescued + moved == 0 {
            return None;
        }
        let (before, after) = (self.as_it_is(&exhibit.head), self.run_head(&exhibit.head, plan));
        let (effect, changed) = self.effect(&before, &after, plan)?;
        let others = if moved > 0 {
            format!("; {moved} then fail{} on another value", if moved == 1 { "s" } else { "" })
        } else {
            String::new()
        };
        let text = format!(
            "Tried on {}, it rescues {}{others}.{effect}",
            counted(samples.len(), "reject"),
            counted(rescued, "row")
        );
        Some(Tried { text, rescued: rescued + moved, changed })
    }

    /// A sentence on the rows that loaded before, and the columns that change. `None` if one is lost.
    fn effect(&self, before: &Outcome, after: &Outcome, plan: &Plan) -> Option<(String, Vec<usize>)> {
        if after.good < before.good {
            return None;
        }
        let pairs: Vec<_> = before
            .rows
            .iter()
            .map(|(line, old)| Some((old, after.rows.get(line)?)))
            .collect::<Option<_>>()?;
        let changes = |column: usize| {
            let is_retyped = plan.columns[column].type_name != self.plan().columns[column].type_name;
            pairs.iter().filter(|(old, new)| !is_retyped && old[column] != new[column]).count()
        };
        let changed: Vec<_> = (0..plan.columns.len()).filter(|&column| changes(column) > 0).collect();
        let each = changed
            .iter()
            .map(|&column| format!("{} in {}", counted(changes(column), "value"), plan.columns[column].name));
        let rows = counted(before.good, "sampled row");
        let effect = match before.good {
            0 => String::new(),
            _ if changed.is_empty() => format!(" It changes nothing in {rows} that loaded."),
            _ => format!(" In {rows} that loaded, it changes {}.", listed(each, 3)),
        };
        Some((effect, changed))
    }

    pub fn run_samples(&self, exhibit: &Exhibit, samples: &[&Sample], plan: &Plan) -> Outcome {
        let mut plan = plan.clone();
        let header = if matches!(plan.header, Header::Names { .. }) {
            exhibit.head.header_len
        } else {
            plan.header = Header::Skip(0);
            0
        };
        if let Format::Json(format) = &mut plan.format {
            format.framing.strip_outer_array = false;
        }
        self.run(
            plan,
            samples.iter().map(|sample| [&exhibit.head.text[..header], &sample.record].concat()),
            false,
        )
    }

    pub fn as_it_is(&self, head: &Head) -> Rc<Outcome> {
        self.heads
            .borrow_mut()
            .entry(head.file)
            .or_insert_with(|| self.run_head(head, self.plan()).into())
            .clone()
    }

    pub fn run_head(&self, head: &Head, plan: &Plan) -> Outcome {
        // The last line of a longer file is likely to be cut.
        let last_end = memchr::memrchr2(b'\n', b'\r', &head.text).filter(|_| !head.is_whole);
        let text = &head.text[..last_end.map_or(head.text.len(), |at| at + 1)];
        self.run(Plan { row_limit: Some(HEAD_ROWS), ..plan.clone() }, [text.into()].into_iter(), true)
    }

    /// The texts have been decoded once, by the statement's own options.
    fn run(&self, mut plan: Plan, texts: impl Iterator<Item = Vec<u8>>, keeps_rows: bool) -> Outcome {
        let encoding = plan.decoding.encoding.filter(|_| self.plan().decoding.encoding.is_none());
        plan.decoding = Decoding { compression: Compression::Stated(None), encoding };
        (plan.parquet, plan.limit) = (None, ErrorLimit::NONE);
        plan.row_limit = plan.row_limit.filter(|_| keeps_rows);
        // Defaults have no bearing, and some change by the moment.
        for (index, column) in plan.columns.iter_mut().enumerate() {
            if column.fill != Fill::Null && !plan.targets.contains(&index) {
                (column.fill, column.rule.nullable) = (Fill::Null, true);
            }
        }
        let entries: Vec<_> =
            texts.map(|text| Entry::named("", Origin::Memory(text.into()), Some(0))).collect();
        let rows = GoodRows::default();
        let job = Job {
            share: Default::default(),
            plan: Arc::new(plan),
            wording: &*self.statement.wording,
            entries: &entries,
            routes: if keeps_rows { &[&rows] } else { &[] },
            intake: Intake::Every,
            parcel_bytes: usize::MAX,
            interrupt: None,
            access: Access::default(),
            threads: 1,
            simd: Simd::SCALAR,
            fail_fast: false,
            on_progress: None,
        };
        let Ok((report, evidence)) = job.run(None) else { return Outcome::default() };
        Outcome {
            good: report.totals.rows - report.totals.rows_rejected,
            rejected: report.totals.rows_rejected,
            causes: evidence.keys.into_iter().zip(report.causes.iter().map(|cause| cause.count)).collect(),
            rows: unlocked(rows.0).into_iter().rev().collect(),
        }
    }
}

/// The words of a format clause that name options.
fn option_names(clause: &str) -> Vec<&str> {
    let words: Vec<_> = clause.split([' ', '(', ')']).collect();
    let is_name = |at: &usize| {
        words[*at].len() > 2
            && words[*at].bytes().all(|byte| byte.is_ascii_uppercase() || matches!(byte, b'_' | b'2'))
            && !words[..*at].last().is_some_and(|before| ["=", "ENCODING"].contains(before))
    };
    (0..words.len()).filter(is_name).map(|at| words[at]).collect()
}

type Row = (Vec<u8>, Vec<Vec<u8>>);

#[derive(Default)]
struct GoodRows(Mutex<Vec<Row>>);

impl Route for GoodRows {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let mut rows = Vec::new();
        parcel.batches(Extras { error_columns: true, earlier_rows: 0 }, &mut |batch| {
            let (count, mut columns) = (batch.rows(), Vec::new());
            for values in batch.0 {
                let mut text = Vec::new();
                Batch(vec![values]).print(TextFormat::JsonLines, &mut text).map_err(Error::unstorable)?;
                columns
                    .push(text.split(|&byte| byte == b'\n').map(Vec::from).collect::<Vec<_>>().into_iter());
            }
            for _ in 0..count {
                let mut values: Vec<_> = columns.iter_mut().filter_map(Iterator::next).collect();
                if let [line, error, _] = &values.split_off(values.len() - ERROR_COLUMNS.len())[..] {
                    rows.extend(error.ends_with(b":null}").then(|| (line.clone(), values)));
                }
            }
            Ok(())
        })?;
        Ok(Box::new(move || {
            lock(&self.0).extend(rows);
            Ok(())
        }))
    }
}
