//! The harness of the SQL targets. An input is a letter that selects a dialect, a letter that selects a
//! [`Role`], and then the text.

use loadgate::{Dialect, Load};

use crate::select_by_letter;

const TABLE: &str = "CREATE TABLE t (a INT, b TEXT, c DATE)";

/// What the text is to the load.
#[derive(Clone, Copy)]
enum Role {
    Script,
    /// A script that follows [`TABLE`].
    Statements,
    /// The argument of `--with`, for [`TABLE`].
    Options,
}

/// Returns `None` if `sql` is skipped because it could name a file of this machine, or a remote object.
pub fn build_load(selectors: [u8; 2], sql: &str) -> Option<loadgate::Result<Load>> {
    let dialect =
        *select_by_letter(&[Dialect::Snowflake, Dialect::Redshift, Dialect::MatrixOne], selectors[0]);
    if dialect == Dialect::Redshift && may_read_files(sql) {
        return None;
    }
    let builder = Load::builder().dialect(dialect);
    let builder = match select_by_letter(&[Role::Script, Role::Statements, Role::Options], selectors[1]) {
        Role::Script => builder.sql(sql),
        Role::Statements => builder.sql(TABLE).sql(sql),
        Role::Options => builder.sql(TABLE).with(sql),
    };
    Some(builder.build())
}

/// Redshift reads a JSONPaths file and a manifest. A backslash can start the escape sequence for a slash.
fn may_read_files(sql: &str) -> bool {
    let sql = sql.to_ascii_uppercase();
    sql.contains("MANIFEST") || sql.contains("JSON") && sql.contains(['/', '\\'])
}
