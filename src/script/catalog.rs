//! What has been defined, and how a statement's names find it.

use crate::dialect::sql::{Case, Cursor, Name, Script, quote_name, restated_columns};
use crate::warehouse::{Change, SessionLock};
use crate::{Dialect, Error, JobState, Result, Warehouse};

pub const TABLE: &str = "TABLE";
pub const STAGE: &str = "STAGE";
pub const FILE_FORMAT: &str = "FILE FORMAT";
pub const PROCEDURE: &str = "PROCEDURE";
pub const DATABASE: &str = "DATABASE";
pub const SCHEMA: &str = "SCHEMA";
pub const KINDS: &[&str] = &[TABLE, STAGE, FILE_FORMAT, PROCEDURE, DATABASE, SCHEMA];

#[derive(Clone)]
pub struct Object {
    pub kind: &'static str,
    pub name: Name,
    /// The statement that creates it, and any that alter it.
    pub sql: String,
    /// It is not written down, and goes with the session.
    pub is_temporary: bool,
}

pub struct Catalog {
    dialect: Dialect,
    warehouse: Warehouse,
    /// Taken when the session creates its first temporary table or stage.
    session_lock: Option<SessionLock>,
    pub objects: Vec<Object>,
    /// The stages that this session has dropped.
    pub dropped_stages: Vec<Name>,
    pub database: Option<String>,
    /// MatrixOne's databases are its schemas.
    pub schema: Option<String>,
}

impl Catalog {
    pub fn open(dialect: Dialect, warehouse: &Warehouse) -> Result<Self> {
        warehouse.recover()?;
        let mut catalog = Self {
            session_lock: None,
            dialect,
            warehouse: warehouse.clone(),
            objects: Vec::new(),
            dropped_stages: Vec::new(),
            database: None,
            schema: None,
        };
        for definition in warehouse.definitions()? {
            let kind = KINDS.iter().find(|kind| definition.kind == catalog.stored_kind(kind));
            let name = Script::new("", definition.name).lex()?.all().name(Case::Upper)?;
            catalog.objects.extend(kind.map(|&kind| Object {
                kind,
                name,
                sql: definition.sql,
                is_temporary: false,
            }));
        }
        // The `load` command makes tables too.
        let temporary_objects = warehouse.list_temporary_objects()?;
        for job in warehouse
            .list_jobs(None)?
            .iter()
            .rev()
            .filter(|job| job.state == JobState::Committed && job.dialect == dialect.name())
            .filter(|job| {
                !temporary_objects.iter().any(|(is_table, name, _)| *is_table && *name == job.table)
            })
        {
            if catalog
                .objects
                .iter()
                .all(|object| object.kind != TABLE || object.name.to_string() != job.table)
            {
                let mut parts = job.table.rsplitn(3, '.').map(String::from);
                let name = Name {
                    object: parts.next().unwrap_or_default(),
                    schema: parts.next(),
                    database: parts.next(),
                };
                let sql = format!("CREATE TABLE {} {};", catalog.spelled(&name), restated_columns(&job.sql)?);
                catalog.objects.push(Object { kind: TABLE, name, sql, is_temporary: false });
            }
        }
        Ok(catalog)
    }

    fn stored_kind(&self, kind: &str) -> String {
        format!("{} {kind}", self.dialect)
    }

    pub fn read_name(&self, body: &mut Cursor) -> Result<Name> {
        let mark = if self.dialect == Dialect::Redshift && body.eat("#") { "#" } else { "" };
        let name = body.name(if self.dialect == Dialect::Snowflake { Case::Upper } else { Case::Lower })?;
        Ok(Name { object: format!("{mark}{}", name.object), ..name })
    }

    /// With the current database and schema. Outside any database, the usual schema has no name.
    pub fn qualified(&self, kind: &str, name: &Name) -> Name {
        let (object, usual) = (name.object.clone(), self.dialect.folded("public"));
        let database =
            name.database.clone().or(self.database.clone()).filter(|_| self.dialect == Dialect::Snowflake);
        let schema = name.schema.clone().or(self.schema.clone().filter(|_| name.database.is_none()));
        match (kind, &database) {
            (DATABASE, _) => Name { database: None, schema: None, object },
            (SCHEMA, _) => Name { database: None, schema: name.schema.clone().or(database), object },
            (_, Some(_)) => Name { database, schema: schema.or(Some(usual)), object },
            (_, None) => Name { database, schema: schema.filter(|schema| *schema != usual), object },
        }
    }

    pub fn spelled(&self, name: &Name) -> String {
        parts(name).map(|part| self.dialect.quoted(part)).collect::<Vec<_>>().join(".")
    }

    pub fn exactly(&self, kind: &str, name: &Name) -> Option<&Object> {
        self.objects.iter().find(|object| object.kind == kind && object.name == *name)
    }

    /// In the current schema, else in the usual one, else as it is written.
    pub fn find(&self, kind: &str, name: &Name) -> Option<&Object> {
        let in_usual =
            Name { schema: name.schema.clone().or(Some(self.dialect.folded("public"))), ..name.clone() };
        let places = [self.qualified(kind, name), self.qualified(kind, &in_usual), name.clone()];
        places
            .iter()
            .take(if [DATABASE, SCHEMA].contains(&kind) || self.dialect == Dialect::MatrixOne {
                1
            } else {
                3
            })
            .find_map(|name| self.exactly(kind, name))
    }

    pub fn get(&self, kind: &str, name: &Name) -> Result<Object> {
        self.find(kind, name).cloned().ok_or_else(|| {
            let (noun, full) = (kind.to_lowercase(), self.qualified(kind, name));
            Error::sql(match self.dialect {
                Dialect::Snowflake => format!(
                    "002003 (42S02): SQL compilation error:\n{} '{full}' does not exist or not authorized.",
                    sentence_case(kind)
                ),
                Dialect::Redshift => {
                    format!("{} \"{name}\" does not exist", if kind == TABLE { "relation" } else { &noun })
                }
                Dialect::MatrixOne => format!("no such {noun} {full}"),
            })
        })
    }

    /// Takes a name, and finds what it names.
    pub fn read(&self, kind: &str, body: &mut Cursor) -> Result<Object> {
        self.get(kind, &self.read_name(body)?)
    }

    /// The stages and file formats that some SQL mentions, with those that they mention in turn.
    pub fn used_by(&self, sql: &str) -> Vec<&Object> {
        let mut used = Vec::<&Object>::new();
        for kind in [STAGE, FILE_FORMAT] {
            let text = used
                .iter()
                .map(|object| &*object.sql)
                .chain([sql])
                .collect::<String>()
                .replace('"', "")
                .to_uppercase();
            let is_qualified = |object: &Object| {
                object.name.schema.as_ref().is_some_and(|schema| {
                    text.contains(&format!("{schema}.{}", object.name.object).to_uppercase())
                })
            };
            let mentioned: Vec<_> = self
                .objects
                .iter()
                .filter(|object| object.kind == kind && text.contains(&object.name.object.to_uppercase()))
                .collect();
            used.extend(mentioned.iter().filter(|object| {
                let namesakes: Vec<_> =
                    mentioned.iter().filter(|other| other.name.object == object.name.object).collect();
                let nearest = self
                    .find(kind, &Name { database: None, schema: None, object: object.name.object.clone() });
                namesakes.len() == 1
                    || is_qualified(object)
                    || !namesakes.iter().any(|other| is_qualified(other))
                        && nearest.is_some_and(|nearest| nearest.name == object.name)
            }));
        }
        used
    }

    /// Adds `object`, or changes the definition of the one with its name.
    pub fn put(&mut self, object: Object) -> Result<()> {
        self.apply(Vec::new(), Some(object))
    }

    /// Removes `objects` with their rows and files, and all that is in them. If there is a `replacement`, it is
    /// added in the same transaction.
    pub fn remove(&mut self, objects: &[Object], replacement: Option<Object>) -> Result<()> {
        let is_inside = |other: &&Object| {
            objects.iter().filter(|object| [DATABASE, SCHEMA].contains(&object.kind)).any(|container| {
                parts(&other.name).count() > parts(&container.name).count()
                    && parts(&other.name).zip(parts(&container.name)).all(|(a, b)| a == b)
            })
        };
        self.apply(self.objects.iter().filter(is_inside).chain(objects).cloned().collect(), replacement)
    }

    /// Removes the rows of `table`. Its definition is stored, since one that `load` made is known only by its jobs.
    pub fn truncate(&self, table: &Object) -> Result<()> {
        let clear = Change::ClearTable { name: table.name.to_string(), keeps_key: true };
        self.warehouse.apply(&[clear, self.define(table, Some(&table.sql))])
    }

    fn apply(&mut self, removed: Vec<Object>, added: Option<Object>) -> Result<()> {
        let mut changes = Vec::new();
        for object in &removed {
            let name = object.name.to_string();
            if object.kind == TABLE {
                changes.push(Change::ClearStage { name: format!("%{name}") });
                changes.push(Change::ClearTable { name, keeps_key: false });
            } else if object.kind == STAGE {
                changes.push(Change::ClearStage { name });
            }
            changes.push(self.define(object, None));
        }
        if let Some(object) = &added {
            changes.push(self.define(object, Some(&object.sql)));
            if object.is_temporary && [TABLE, STAGE].contains(&object.kind) {
                let lock = self.session_lock.take().map_or_else(|| self.warehouse.lock_session(), Ok)?;
                let session = self.session_lock.insert(lock).get_name();
                changes.push(Change::MarkTemporary {
                    is_table: object.kind == TABLE,
                    name: object.name.to_string(),
                    session,
                });
            }
        }
        self.warehouse.apply(&changes)?;
        self.dropped_stages
            .extend(removed.iter().filter(|object| object.kind == STAGE).map(|object| object.name.clone()));
        self.objects.retain(|old| {
            removed.iter().chain(&added).all(|object| old.kind != object.kind || old.name != object.name)
        });
        self.objects.extend(added);
        Ok(())
    }

    fn define(&self, object: &Object, sql: Option<&str>) -> Change {
        let sql = sql.filter(|_| !object.is_temporary).map(String::from);
        Change::Define { kind: self.stored_kind(object.kind), name: stored_name(&object.name), sql }
    }

    /// Whether a table that is not in this catalog has the folder of this name.
    pub fn is_taken(&self, name: &Name) -> Result<bool> {
        let (name_of, definitions) = (stored_name(name), self.warehouse.definitions()?);
        Ok(definitions.iter().any(|other| other.kind.ends_with(TABLE) && other.name == name_of)
            || self
                .warehouse
                .list_temporary_objects()?
                .iter()
                .any(|(is_table, other, _)| *is_table && *other == name.to_string())
            || !self.warehouse.table_files(&name.to_string())?.is_empty())
    }
}

impl Drop for Catalog {
    fn drop(&mut self) {
        let temporary: Vec<_> = self.objects.iter().filter(|object| object.is_temporary).cloned().collect();
        if !temporary.is_empty() {
            // If this fails, the next session finds the lock released, and removes them.
            self.remove(&temporary, None).ok();
        }
    }
}

fn stored_name(name: &Name) -> String {
    parts(name).map(|part| quote_name(part, '"')).collect::<Vec<_>>().join(".")
}

fn parts(name: &Name) -> impl Iterator<Item = &String> {
    name.database.iter().chain(&name.schema).chain([&name.object])
}

pub fn sentence_case(kind: &str) -> String {
    kind[..1].to_owned() + &kind[1..].to_lowercase()
}
