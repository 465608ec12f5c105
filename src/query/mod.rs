//! Queries, on DataFusion.
//!
//! A dialect's SQL is [`translate`]d token by token, and its casts and functions are [`rewrite`]n.
//! Rows come in as a [`relation`] that streams from the engine. Every cast, and every row on its
//! way into a table, goes back through the engine as [`values`], so no rule is written twice.

mod chains;
mod functions;
mod limits;
mod merge_joins;
mod operators;
mod relation;
mod rewrite;
mod text;
mod transform;
mod translate;
mod values;

use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Schema, SchemaRef};
use datafusion::catalog::{MemoryCatalogProvider, MemorySchemaProvider};
use datafusion::common::{SchemaError, TableReference};
use datafusion::error::DataFusionError;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use futures::StreamExt;

use crate::dialect::sql::{Case, Cursor, Flavor, Name};
use crate::temporary::TemporaryPath;
use crate::{Dialect, Error, Load, LoadBuilder, Result};
pub use limits::with_large_stack;
use merge_joins::with_merge_joins;
pub use relation::{BatchStream, Relation};
pub use text::{Texts, write_rows};
pub use transform::{stage_scan, transform};
pub use translate::{mark_unread, mentions};
pub use values::{first_fault, taking_values};

/// The memory of a query's sorts, joins and groups. Past it they spill to the temporary directory.
pub const DEFAULT_MEMORY_LIMIT: usize = 128 << 20;

/// What a query's meaning depends on, beside its tables.
#[derive(Clone, Debug)]
pub struct Setting {
    pub dialect: Dialect,
    /// The `ALTER SESSION` statements so far.
    pub parameters: String,
    /// In bytes.
    pub memory_limit: usize,
}

impl Setting {
    pub fn new(dialect: Dialect, parameters: String) -> Self {
        Self { dialect, parameters, memory_limit: DEFAULT_MEMORY_LIMIT }
    }

    pub fn load(&self, sql: &str) -> LoadBuilder {
        let mut load = Load::builder().dialect(self.dialect).sql(format!("{}{sql}", self.parameters));
        load.request.trusts_dialect = self.dialect != Dialect::default();
        load
    }

    /// The name of the session's time zone.
    pub fn zone(&self) -> String {
        let stated = regex::Regex::new(r"(?i)\bTIMEZONE ?= ?'([^']*)'|\bUNSET [^;]*\bTIMEZONE\b").ok();
        let last = stated.and_then(|stated| {
            Some(stated.captures_iter(&self.parameters).last()?.get(1)?.as_str().to_owned())
        });
        last.unwrap_or(if self.dialect == Dialect::Snowflake { "America/Los_Angeles" } else { "UTC" }.into())
    }

    pub fn time_zone(&self) -> jiff::tz::TimeZone {
        jiff::tz::TimeZone::get(&self.zone()).unwrap_or(jiff::tz::TimeZone::UTC)
    }

    pub fn case(&self) -> Case {
        if self.dialect == Dialect::Snowflake { Case::Upper } else { Case::Lower }
    }

    pub fn flavor(&self) -> Flavor {
        if self.dialect == Dialect::MatrixOne { Flavor::MySql } else { Flavor::Standard }
    }
}

/// The things that a query can name.
pub trait Scope {
    fn table(&self, name: &Name) -> Result<Relation>;

    /// Takes a stage or a table function, if one stands here.
    fn source(&self, at: &mut Cursor) -> Result<Option<Relation>>;

    /// The value of a function that tells of the session, if this is one.
    fn constant(&self, name: &str, argument: Option<i64>) -> Option<serde_json::Value>;
}

/// A query that is ready to run.
pub struct Query {
    context: SessionContext,
    plan: LogicalPlan,
    runtime: tokio::runtime::Runtime,
    _spill_directory: TemporaryPath,
}

impl Query {
    pub fn new(setting: &Setting, body: Cursor, scope: &dyn Scope) -> Result<Self> {
        limits::check_size(body)?;
        let (sql, mut relations) = translate::translate(setting, body, scope)?;
        let parsed = Parser::parse_sql(&GenericDialect {}, &sql)
            .map_err(|error| Error::sql(format!("SQL compilation error: {error}")))?;
        let mut statement = parsed.into_iter().next().ok_or_else(|| body.unexpected("a query"))?;
        let spill_directory =
            TemporaryPath::create_directory().map_err(Error::write(std::env::temp_dir()))?;
        let context = create_context(setting, &spill_directory).map_err(failed)?;
        let references = context
            .state()
            .resolve_table_references(&Statement::Statement(statement.clone().into()))
            .map_err(failed)?;
        let mut hidden = Vec::new();
        for reference in references {
            let name = Name {
                database: reference.catalog().map(String::from),
                schema: reference.schema().map(String::from),
                object: reference.table().into(),
            };
            let relation = relations.remove(&name.object).map_or_else(|| scope.table(&name), Ok)?;
            hidden.extend((!relation.hidden.is_empty()).then(|| (name.object, relation.hidden.clone())));
            register(&context, reference, relation).map_err(failed)?;
        }
        rewrite::rewrite(setting, &context, scope, &hidden, &mut statement)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .map_err(|error| Error::Internal(error.to_string()))?;
        let plan = runtime
            .block_on(context.state().statement_to_plan(Statement::Statement(statement.into())))
            .map_err(|error| unplanned(setting.dialect, error))?;
        if matches!(
            plan,
            LogicalPlan::Ddl(_) | LogicalPlan::Dml(_) | LogicalPlan::Copy(_) | LogicalPlan::Statement(_)
        ) {
            return Err(body.error("loadgate cannot run a query that makes or changes a table"));
        }
        Ok(Self { context, plan, runtime, _spill_directory: spill_directory })
    }

    /// Passes on each batch, and returns their schema.
    pub fn run(self, mut take: impl FnMut(RecordBatch) -> Result<()>) -> Result<SchemaRef> {
        self.runtime.block_on(async {
            let start = async |plan| {
                let mut batches = execute_stream(plan?, self.context.task_ctx())?;
                let first = batches.next().await.transpose()?;
                Ok::<_, DataFusionError>((first, batches))
            };
            let mut started = start(self.context.state().create_physical_plan(&self.plan).await).await;
            // A hash join cannot spill, and fails before its first row.
            if started.as_ref().is_err_and(is_out_of_memory) {
                started =
                    start(with_merge_joins(self.context.state()).create_physical_plan(&self.plan).await)
                        .await;
            }
            let (first, batches) = started.map_err(failed)?;
            let fields = batches
                .schema()
                .fields()
                .iter()
                .map(|field| {
                    field.as_ref().clone().with_name(rewrite::shown_name(field.name())).with_nullable(true)
                })
                .collect::<Vec<_>>();
            let schema = Arc::new(Schema::new(fields));
            let mut batches = futures::stream::iter(first.map(Ok)).chain(batches);
            while let Some(batch) = batches.next().await {
                take(
                    RecordBatch::try_new(schema.clone(), batch.map_err(failed)?.columns().into())
                        .map_err(Error::unstorable)?,
                )?;
            }
            Ok(schema)
        })
    }
}

fn is_out_of_memory(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::ResourcesExhausted(_))
}

fn create_context(setting: &Setting, spill_directory: &Path) -> Result<SessionContext, DataFusionError> {
    let environment = RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(FairSpillPool::new(setting.memory_limit)))
        .with_temp_file_path(spill_directory)
        .with_max_temp_directory_size(u64::MAX)
        .build_arc()?;
    // The engine has threads of its own, and one partition keeps rows in the order of their files.
    let mut config = SessionConfig::new().with_target_partitions(1);
    let parser = &mut config.options_mut().sql_parser;
    (parser.enable_ident_normalization, parser.parse_float_as_decimal) = (false, true);
    parser.default_null_ordering =
        if setting.dialect == Dialect::MatrixOne { "nulls_min" } else { "nulls_max" }.into();
    let mut planners = SessionStateDefaults::default_expr_planners();
    planners.insert(0, Arc::new(operators::Operators(setting.clone())));
    // `with_default_features` would also link DataFusion's file formats and table functions.
    let state = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(environment)
        .with_expr_planners(planners)
        .with_scalar_functions(SessionStateDefaults::default_scalar_functions())
        .with_aggregate_functions(SessionStateDefaults::default_aggregate_functions())
        .with_window_functions(SessionStateDefaults::default_window_functions());
    Ok(SessionContext::new_with_state(state.build()))
}

/// Under the very name that the query uses.
fn register(
    context: &SessionContext,
    reference: TableReference,
    relation: Relation,
) -> Result<(), DataFusionError> {
    let config = context.copied_config();
    let usual = &config.options().catalog;
    let name = reference.catalog().unwrap_or(&usual.default_catalog);
    let catalog = context.catalog(name).unwrap_or_else(|| Arc::new(MemoryCatalogProvider::new()));
    context.register_catalog(name, catalog.clone());
    let schema = reference.schema().unwrap_or(&usual.default_schema);
    if catalog.schema(schema).is_none() {
        catalog.register_schema(schema, Arc::new(MemorySchemaProvider::new()))?;
    }
    context.register_table(reference, relation.provider()?).map(drop)
}

fn unplanned(dialect: Dialect, error: DataFusionError) -> Error {
    if let DataFusionError::SchemaError(cause, _) = error.find_root()
        && let SchemaError::FieldNotFound { field, .. } = &**cause
    {
        return Error::sql(match (&*field.name, dialect) {
            ("DEFAULT" | "default", _) => {
                "loadgate cannot run DEFAULT as a value; leave its column out".into()
            }
            (name, Dialect::Snowflake) => {
                format!("000904 (42000): SQL compilation error:\ninvalid identifier '{name}'")
            }
            (name, Dialect::Redshift) => format!("column \"{name}\" does not exist"),
            (name, Dialect::MatrixOne) => format!("invalid input: column {name} does not exist"),
        });
    }
    failed(error)
}

/// The engine's own errors come back in their own words.
fn failed(error: DataFusionError) -> Error {
    let is_of_files = |own: Option<&Error>| {
        matches!(own, Some(Error::Read { .. } | Error::Write { .. } | Error::Changed { .. }))
    };
    Error::sql(match error.find_root() {
        DataFusionError::External(own) if is_of_files(own.downcast_ref()) => {
            format!("loadgate cannot finish the query: {own}")
        }
        DataFusionError::External(own) => own.to_string(),
        DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::DivideByZero) => {
            "Division by zero".into()
        }
        DataFusionError::ResourcesExhausted(cause) => {
            format!(
                "loadgate cannot run this query within its memory limit; raise it with --memory-limit. {cause}"
            )
        }
        DataFusionError::NotImplemented(what) => format!("loadgate cannot run this query: {what}"),
        DataFusionError::Plan(message) if message.starts_with("Invalid function") => {
            format!("loadgate cannot run the function {}", message.split('\'').nth(1).unwrap_or_default())
        }
        other => other.strip_backtrace(),
    })
}

fn external(error: Error) -> DataFusionError {
    DataFusionError::External(error.into())
}
