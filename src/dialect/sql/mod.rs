//! The SQL that the dialects share: tokens, statements, names and column lists.
//!
//! Only what bears on a load is parsed, and only once it is known to, so that a script's other
//! statements cannot get in the way. No message quotes a string that it does not understand: it
//! could be a credential.

mod alter;
mod catalog;
mod columns;
mod cursor;
mod defaults;
mod lexer;
mod literal;
mod name;
mod nested_copy;
mod restate;

pub use catalog::{Catalog, Definition, Heading, Verb, choose_load};
pub use columns::{Argument, ColumnDef, ColumnGrammar, Effect, Phrase, TableDef, TypeName};
pub use cursor::Cursor;
pub use defaults::now;
pub use lexer::{Flavor, Kind, Lexed, Script};
pub use literal::{as_text, decode_escapes, quote_literal};
pub use name::{Case, Name};
pub use nested_copy::refuse_nested_copy;
pub use restate::{quote_name, restated_columns};
