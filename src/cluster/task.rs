//! What travels to a worker: the load without its credentials, and the files pinned to a version.

use std::ops::Range;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cloud::{Bucket, Object, Url, Version};
use crate::dialect::{Map, Request, Script, Statement, Tweak};
use crate::engine::Plan;
use crate::engine::plan::{ErrorLimit, Fill};
use crate::engine::rows::Extras;
use crate::engine::segment::Intake;
use crate::engine::share::Stretch;
use crate::source::{Entry, FileName, Origin};
use crate::{Dialect, Error, FileFormat, Load, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub rules: Rules,
    pub files: Vec<Pinned>,
    pub block_bytes: usize,
    pub work: Work,
}

/// Each has an item for each file.
#[derive(Serialize, Deserialize)]
pub enum Work {
    Check { ranges: Vec<Range<u64>>, wanted_rejects: u64 },
    Convert { stretches: Vec<Stretch>, output: Output },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    /// Its name without a folder, which says how it is compressed.
    pub name: String,
    pub format: FileFormat,
    pub extras: Extras,
    pub intake: Intake,
}

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_vec(&(VERSION, message)).map_err(|error| Error::Cluster(error.to_string()))
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let damaged = |error| Error::Cluster(format!("a message is damaged: {error}"));
    match postcard::take_from_bytes::<&str>(bytes).map_err(damaged)? {
        (VERSION, message) => postcard::from_bytes_exact(message).map_err(damaged),
        (other, _) => Err(Error::Cluster(format!(
            "it mixes loadgate {VERSION} and {other}; install one version everywhere"
        ))),
    }
}

/// What a worker makes the same plan from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rules {
    dialect: String,
    sql: String,
    /// Those that the SQL cannot state.
    tweaks: Vec<Tweak>,
    maps: Vec<Map>,
    /// Each column's default, which can be the time now.
    defaults: Vec<Option<String>>,
    fingerprint: u64,
}

impl Rules {
    pub fn new(load: &Load, statement: &Statement) -> Self {
        let default = |fill: &Fill| if let Fill::Literal(text, _) = fill { Some(text.clone()) } else { None };
        let absolute = |map: &Map| match Url::of(&map.folder) {
            Some(_) => map.clone(),
            None => Map { folder: std::path::absolute(&map.folder).unwrap_or_default(), ..map.clone() },
        };
        Self {
            dialect: load.dialect.name().into(),
            sql: statement.restated.clone(),
            tweaks: statement.imposed.clone(),
            maps: load.request.maps.iter().map(absolute).collect(),
            defaults: statement.plan.columns.iter().map(|column| default(&column.fill)).collect(),
            fingerprint: fingerprint(&without_limits(statement.plan.clone())),
        }
    }

    /// It has no limits: they are applied where the results are merged.
    pub fn into_statement(self) -> Result<Statement> {
        let request =
            Request { scripts: vec![Script::new("SQL", self.sql)], maps: self.maps, ..Request::default() };
        let mut statement = self.dialect.parse::<Dialect>()?.resolve(&request, &self.tweaks)?;
        statement.plan = without_limits(statement.plan);
        for (column, default) in statement.plan.columns.iter_mut().zip(self.defaults) {
            if let (Fill::Literal(text, _), Some(default)) = (&mut column.fill, default) {
                *text = default;
            }
        }
        if fingerprint(&statement.plan) == self.fingerprint {
            Ok(statement)
        } else {
            Err(Error::Cluster(
                "a worker reads the load differently; give all the same loadgate and JSON paths".into(),
            ))
        }
    }
}

fn without_limits(plan: Plan) -> Plan {
    Plan { limit: ErrorLimit::NONE, row_limit: None, ..plan }
}

fn fingerprint(plan: &Plan) -> u64 {
    xxhash_rust::xxh3::xxh3_64(format!("{plan:?}").as_bytes())
}

/// One version of a file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pinned {
    name: FileName,
    place: Place,
}

#[derive(Clone, Serialize, Deserialize)]
enum Place {
    /// With its size, and its time of change in nanoseconds.
    File(PathBuf, u64, i128),
    Object(Url, Version),
}

impl Pinned {
    pub fn new(entry: &Entry) -> Result<Self> {
        let name = &entry.name.in_results;
        let place = match (&entry.origin, entry.size) {
            (Origin::File(path), Some(size)) => Place::File(
                std::path::absolute(path).map_err(Error::read(name))?,
                size,
                entry.modified().as_nanosecond(),
            ),
            (Origin::Object(object), _) => Place::Object(object.url.clone(), object.version.clone()),
            _ => {
                return Err(Error::Usage(format!(
                    "{name} is not a file or an object, so a cluster cannot read it"
                )));
            }
        };
        Ok(Self { name: entry.name.clone(), place })
    }

    /// Fails if the file here is not that version.
    pub fn entry(&self) -> Result<Entry> {
        let name = &self.name.in_results;
        let entry = match &self.place {
            Place::File(path, size, modified) => {
                let unseen = Error::read(format!("{} on a worker", path.display()));
                let entry = Entry::file(path, Some(path.metadata().map_err(unseen)?.len()));
                if (entry.size, entry.modified().as_nanosecond()) != (Some(*size), *modified) {
                    return Err(Error::Changed { name: name.clone() });
                }
                entry
            }
            Place::Object(url, version) => {
                let bucket =
                    Bucket::connect(&url.bucket).map_err(Error::read(format!("{url} on a worker")))?;
                Entry::object(Object::new(&bucket, url.clone(), version.clone()))
            }
        };
        Ok(Entry { name: self.name.clone(), ..entry })
    }
}
