//! A place in a run of tokens. Copy it to look ahead.

use super::lexer::{Kind, Script, Token};
use super::literal::decode_string;
use crate::error::SqlPlace;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    script: &'a Script,
    tokens: &'a [Token],
    /// Where in the text the run ends.
    end: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(script: &'a Script, tokens: &'a [Token], end: usize) -> Self {
        Self { script, tokens, end }
    }

    pub fn is_done(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn kind(&self) -> Option<Kind> {
        self.tokens.first().map(|token| token.kind)
    }

    /// The next token as it was typed; empty at the end.
    pub fn text(&self) -> &'a str {
        self.tokens.first().map_or("", |token| &self.script.text[token.span.clone()])
    }

    fn offset(&self) -> usize {
        self.tokens.first().map_or(self.end, |token| token.span.start)
    }

    /// The tokens from here up to `later`, without comments, and with one space for any gap.
    pub fn text_until(mut self, later: Self) -> String {
        let (mut text, mut end) = (String::new(), self.offset());
        while let Some(token) = self.tokens.first().filter(|token| token.span.start < later.offset()) {
            text += if token.span.start > end { " " } else { "" };
            text += self.advance();
            end = token.span.end;
        }
        text
    }

    /// Only the tokens from here up to `later`.
    pub fn until(self, later: Self) -> Self {
        Self { tokens: &self.tokens[..self.tokens.len() - later.tokens.len()], end: later.offset(), ..self }
    }

    /// All the tokens that are left, in the same way.
    pub fn rest(self) -> String {
        self.text_until(Self { tokens: &[], ..self })
    }

    /// Whether this comes after `other` in the same script.
    pub fn follows(&self, other: &Self) -> bool {
        std::ptr::eq(self.script, other.script) && self.offset() > other.offset()
    }

    pub fn advance(&mut self) -> &'a str {
        let text = self.text();
        self.tokens = self.tokens.get(1..).unwrap_or_default();
        text
    }

    /// Takes these words and symbols, given with spaces between them, if they all come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        // Parsers try many phrases at each token, and most differ from it in their first byte.
        let first_byte = |text: &str| text.bytes().next().map(|byte| byte.to_ascii_uppercase());
        if first_byte(self.text()) != first_byte(phrase) {
            return false;
        }
        let mut ahead = *self;
        let matches = phrase.split(' ').all(|word| ahead.advance().eq_ignore_ascii_case(word));
        if matches {
            *self = ahead;
        }
        matches
    }

    /// Takes the first of the phrases that comes next.
    pub fn eat_any<'p>(&mut self, phrases: &[&'p str]) -> Option<&'p str> {
        phrases.iter().copied().find(|phrase| self.eat(phrase))
    }

    pub fn is_at(&self, phrase: &str) -> bool {
        self.clone().eat(phrase)
    }

    /// Whether this phrase stands anywhere from here on, outside parentheses.
    pub fn holds(mut self, phrase: &str) -> bool {
        while !self.is_done() && !self.is_at(phrase) && self.skip().is_ok() {}
        self.is_at(phrase)
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected(&format!("'{phrase}'"))) }
    }

    pub fn expect_end(&self, expected: &str) -> Result<()> {
        if self.is_done() { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Takes a token of this kind, which is `what` in a message.
    pub fn take(&mut self, kind: Kind, what: &str) -> Result<&'a str> {
        if self.kind() == Some(kind) { Ok(self.advance()) } else { Err(self.unexpected(what)) }
    }

    /// Takes a string, and returns its value.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        self.take(Kind::String, "a string").map(decode_string)
    }

    pub fn integer(&mut self) -> Result<u64> {
        let number = self.text().parse().map_err(|_| self.unexpected("a whole number"))?;
        self.advance();
        Ok(number)
    }

    /// Takes a pair of parentheses, and returns what is inside.
    pub fn group(&mut self) -> Result<Self> {
        let opening = *self;
        self.expect("(")?;
        let inside = self.tokens;
        let mut depth = 1_usize;
        while depth > 0 {
            match self.advance() {
                "(" => depth += 1,
                ")" => depth -= 1,
                "" => return Err(opening.error("syntax error: this ( is never closed")),
                _ => {}
            }
        }
        let len = inside.len() - self.tokens.len() - 1;
        Ok(Self::new(self.script, &inside[..len], inside[len].span.start))
    }

    /// The same, if a parenthesis comes next.
    pub fn optional_group(&mut self) -> Result<Option<Self>> {
        self.is_at("(").then(|| self.group()).transpose()
    }

    /// Passes over one token, or one pair of parentheses.
    pub fn skip(&mut self) -> Result<()> {
        if self.optional_group()?.is_none() {
            self.advance();
        }
        Ok(())
    }

    /// Passes over all before the first of these phrases that is outside parentheses, and returns it.
    pub fn skip_to(&mut self, phrases: &[&str]) -> Result<Self> {
        let start = *self;
        while !self.is_done() && !phrases.iter().any(|phrase| self.is_at(phrase)) {
            self.skip()?;
        }
        Ok(start.until(*self))
    }

    /// Reads all that is left as items with commas between them.
    pub fn list<T>(mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(&mut self)?];
        while self.eat(",") {
            items.push(item(&mut self)?);
        }
        self.expect_end("',' or ')'").map(|()| items)
    }

    /// A missing semicolon must not hide a statement that matters inside one that is passed over.
    pub fn refuse_hidden_statement(mut self, starts: &[&str]) -> Result<()> {
        let names_privileges = self.is_at("GRANT") || self.is_at("REVOKE");
        while !self.is_done() {
            // After these, a statement is the body of a task, a pipe or a block.
            if self.eat_any(&["AS (", "AS", "BEGIN", "THEN", "ELSE", "DO"]).is_some() {
                continue;
            }
            self.advance();
            if starts
                .iter()
                .any(|start| self.is_at(start) && (!names_privileges || start.starts_with("COPY")))
            {
                return Err(self.unexpected("';'"));
            }
        }
        Ok(())
    }

    /// A statement that would load, and is not this dialect's, must not be passed over.
    pub fn refuse_foreign_statement(mut self, starts: &[&str]) -> Result<()> {
        let at = self;
        self.eat_any(starts)
            .map_or(Ok(()), |start| Err(at.error(format!("syntax error: this dialect has no {start}"))))
    }

    pub fn place(&self) -> SqlPlace {
        self.script.place(self.offset())
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.script.error(self.offset(), message.into())
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let found = match self.kind() {
            None if self.script.text[self.end..].starts_with(')') => "')'".into(),
            None => "the end".into(),
            Some(Kind::String | Kind::QuotedName) => "quoted text".into(),
            Some(Kind::Location) => "a location".into(),
            Some(_) => format!("'{}'", self.text()),
        };
        self.error(format!("syntax error: expected {expected}, found {found}"))
    }
}
