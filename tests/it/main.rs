//! Every test of behaviour, through the public API and the command, in one binary.

mod advice;
mod cluster;
mod command;
mod convert;
mod csv_syntax;
mod documents;
mod faults;
mod files;
mod inference;
mod inferred_table;
mod layers;
mod limits;
mod manual;
mod matrixone;
mod outputs;
mod page;
mod parquet_input;
mod properties;
#[cfg(feature = "sql")]
mod query_limits;
mod redshift;
mod retries;
mod scenario;
mod screens;
#[cfg(feature = "sql")]
mod scripts;
mod sources;
mod split;
mod sql;
#[cfg(feature = "sql")]
mod stages;
mod support;
mod types;
mod verdicts;
mod warehouse;
mod warehouse_faults;
mod warehouse_format_1;
mod warnings;
