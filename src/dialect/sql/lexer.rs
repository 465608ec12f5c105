//! SQL text to tokens.
//!
//! Load scripts hold stage paths and bare URLs, with `//` and `/*` in them, which general SQL
//! tokenizers take for comments. Here each is one token.

use std::ops::Range;

use logos::{FilterResult, Lexer, Logos};

use super::Cursor;
use crate::error::SqlPlace;
use crate::{Error, Result};

/// SQL text, and what to call it in messages.
#[derive(Clone)]
pub struct Script {
    pub source: String,
    pub text: String,
}

/// The two ways in which dialects read `"` and `#`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    #[default]
    Standard,
    /// Double quotes make a string, and `#` starts a comment.
    MySql,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(extras = Flavor)]
#[logos(skip r"[\s\u{FEFF}]+")]
#[logos(skip(r"(--|//)[^\r\n]*", allow_greedy = true))]
pub enum Kind {
    #[regex(r"[\p{L}_][\p{L}0-9_$]*")]
    Word,
    #[token("\"", |lexer| close_quote(lexer, b'"', lexer.extras == Flavor::MySql))]
    #[token("`", |lexer| close_quote(lexer, b'`', false))]
    QuotedName,
    #[token("'", |lexer| close_quote(lexer, b'\'', true))]
    #[token("$$", |lexer| close_with(lexer, "$$"))]
    String,
    #[regex(r"[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?|0[xX][0-9A-Fa-f]+")]
    Number,
    /// A stage with its path, or a URL, without quotes.
    #[regex(r#"@("[^"]*"|[^\s;,()'"])*"#)]
    #[regex(r"[A-Za-z][A-Za-z0-9]*://[^\s;]*")]
    Location,
    #[token("/*", skip_comment)]
    #[token("#", skip_hash_comment)]
    #[regex(r"[^\s\u{FEFF}]", priority = 0)]
    Symbol,
}

fn close_quote(lexer: &mut Lexer<Kind>, quote: u8, has_escapes: bool) -> bool {
    let rest = lexer.remainder().as_bytes();
    let mut at = 0;
    while let Some(&byte) = rest.get(at) {
        if byte == quote && rest.get(at + 1) != Some(&quote) {
            lexer.bump(at + 1);
            return true;
        }
        at += 1 + usize::from(byte == quote || has_escapes && byte == b'\\');
    }
    false
}

fn close_with(lexer: &mut Lexer<Kind>, end: &str) -> bool {
    lexer.remainder().find(end).map(|at| lexer.bump(at + end.len())).is_some()
}

fn skip_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), ()> {
    if close_with(lexer, "*/") { FilterResult::Skip } else { FilterResult::Error(()) }
}

fn skip_hash_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), ()> {
    if lexer.extras == Flavor::Standard {
        return FilterResult::Emit(());
    }
    lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len()));
    FilterResult::Skip
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
}

/// A script with its tokens.
pub struct Lexed<'a> {
    pub script: &'a Script,
    tokens: Vec<Token>,
}

impl Script {
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: source.into(), text: text.into() }
    }

    pub fn lex(&self) -> Result<Lexed<'_>> {
        self.lex_as(Flavor::Standard)
    }

    pub fn lex_as(&self, flavor: Flavor) -> Result<Lexed<'_>> {
        let tokens =
            Kind::lexer_with_extras(&self.text, flavor).spanned().map(|(kind, span)| match kind {
                Ok(_) if flavor == Flavor::MySql && self.text[span.clone()].starts_with('"') => {
                    Ok(Token { kind: Kind::String, span })
                }
                Ok(kind) => Ok(Token { kind, span }),
                Err(()) => Err(self
                    .error(span.start, format!("syntax error: this {} is never closed", &self.text[span]))),
            });
        Ok(Lexed { script: self, tokens: tokens.collect::<Result<_>>()? })
    }

    pub fn place(&self, offset: usize) -> SqlPlace {
        let before = &self.text[..offset];
        let line = before.rsplit('\n').next().unwrap_or(before).trim_start_matches('\u{FEFF}');
        SqlPlace {
            source: self.source.clone(),
            line: before.matches('\n').count() + 1,
            column: line.chars().count() + 1,
        }
    }

    pub fn error(&self, offset: usize, message: String) -> Error {
        Error::Sql { message, place: Some(self.place(offset)) }
    }
}

impl Lexed<'_> {
    pub fn all(&self) -> Cursor<'_> {
        Cursor::new(self.script, &self.tokens, self.script.text.trim_end().len())
    }

    /// The statements that are not empty.
    pub fn statements(&self) -> impl Iterator<Item = Cursor<'_>> {
        let statements = self.tokens.split(|token| &self.script.text[token.span.clone()] == ";");
        statements.filter_map(|tokens| Some(Cursor::new(self.script, tokens, tokens.last()?.span.end)))
    }
}
