//! Procedures whose bodies run straight through: `DECLARE`, `:=`, SQL, `EXECUTE IMMEDIATE`, `RETURN`.

use std::collections::HashMap;

use super::catalog::PROCEDURE;
use super::grid::row;
use super::{Grid, Session, until};
use crate::dialect::sql::{Case, Cursor, Kind, Script, as_text, quote_literal};
use crate::{Dialect, Error, Report, Result};

const MOST_DEPTH: usize = 16;
const BRANCHING: [&str; 12] = [
    "IF",
    "CASE",
    "FOR",
    "WHILE",
    "REPEAT",
    "LOOP",
    "EXCEPTION",
    "RAISE",
    "BEGIN",
    "OPEN",
    "FETCH",
    "RETURN TABLE",
];

enum Step {
    /// A variable, its type if it is being declared with one, and its value.
    Assign(String, Option<String>, String),
    Execute(String),
    Return(String),
    Sql(String),
}

/// Each with its type, if it has one, and its value.
type Variables = HashMap<String, (Option<String>, Option<String>)>;

struct Procedure {
    parameters: Vec<(String, String)>,
    steps: Vec<Step>,
}

/// Refuses what cannot be run, and says whether the text may hold a credential.
pub fn check(definition: &str) -> Result<bool> {
    // The second part is a URL with a user name or a query string.
    let pattern = regex::Regex::new(r#"(?i)CREDENTIALS|SECRET|_KEY|_TOKEN|PASSWORD|SIG=|://[^\s'"]*[@?]"#);
    Procedure::read(definition).map(|_| pattern.ok().is_none_or(|pattern| pattern.is_match(definition)))
}

impl Procedure {
    /// From what follows its name.
    fn read(definition: &str) -> Result<Self> {
        let script = Script::new("", definition);
        let lexed = script.lex()?;
        let mut body = lexed.all();
        let list = body.group()?;
        let parameter = |at: &mut Cursor| Ok((at.identifier(Case::Upper)?, until(at, &[","])?));
        let parameters = if list.is_done() { Vec::new() } else { list.list(parameter)? };
        if body.holds("LANGUAGE") && !body.holds("LANGUAGE SQL") {
            return Err(Error::sql("loadgate cannot run a procedure whose LANGUAGE is not SQL"));
        }
        while !(body.is_done() || body.eat("AS") && body.kind() == Some(Kind::String)) {
            body.skip()?;
        }
        let text = body
            .string()
            .map_err(|_| Error::sql("loadgate cannot run a procedure whose body is not between $$ marks"))?;
        Ok(Self { parameters, steps: read_block(&as_text(text))? })
    }
}

fn read_block(text: &str) -> Result<Vec<Step>> {
    let script = Script::new("", text);
    let (lexed, mut steps, mut declares, mut has_begun) = (script.lex()?, Vec::new(), false, false);
    for mut at in lexed.statements() {
        declares |= !has_begun && at.eat("DECLARE");
        if !has_begun && at.eat("BEGIN") {
            (declares, has_begun) = (false, true);
        }
        if let Some(word) = BRANCHING
            .iter()
            .find(|word| at.is_at(word))
            .or(["CURSOR", "RESULTSET"].iter().find(|word| at.holds(word)))
        {
            return Err(Error::sql(format!(
                "loadgate cannot run {word} in a procedure, on line {} of its body",
                at.place().line
            )));
        }
        let mut ahead = at;
        ahead.advance();
        steps.push(match () {
            () if at.is_at("END") || at.is_done() => continue,
            () if declares || at.eat("LET") || ahead.is_at(": =") => {
                let (name, type_name) = (at.identifier(Case::Upper)?, until(&mut at, &[": =", "DEFAULT"])?);
                let value = at.eat_any(&[": =", "DEFAULT"]).map_or("NULL".into(), |_| at.rest());
                Step::Assign(name, Some(type_name).filter(|type_name| !type_name.is_empty()), value)
            }
            () if at.eat("EXECUTE IMMEDIATE") => Step::Execute(at.rest()),
            () if at.eat("RETURN") => Step::Return(at.rest()),
            () => Step::Sql(at.rest()),
        });
    }
    Ok(steps)
}

/// Puts each variable's value in place of `:name`, and in an expression of its bare name too.
fn bind(sql: &str, variables: &Variables, is_expression: bool) -> Result<String> {
    let script = Script::new("", sql);
    let lexed = script.lex()?;
    let (mut at, mut bound, mut copied) = (lexed.all(), String::new(), 0);
    let offset = |token: &str| token.as_ptr().addr() - script.text.as_ptr().addr();
    while !at.is_done() {
        if at.eat_any(&[": :", "."]).is_some() {
            at.advance();
            continue;
        }
        let (start, has_colon) = (offset(at.text()), at.eat(":"));
        let is_path = script.text[..start].ends_with(|c: char| c.is_alphanumeric() || "_\"".contains(c));
        let token = at.advance();
        let Some((type_name, value)) = variables
            .get(&token.to_uppercase())
            .filter(|_| if has_colon { !is_path } else { is_expression && !at.is_at("(") })
        else {
            continue;
        };
        let literal = value.as_deref().map_or("NULL".into(), quote_literal);
        bound += &script.text[copied..start];
        bound += &match type_name.as_ref().filter(|name| {
            !["STRING", "TEXT", "VARCHAR"].iter().any(|text| name.to_uppercase().starts_with(text))
        }) {
            Some(type_name) => format!("CAST({literal} AS {type_name})"),
            None => literal,
        };
        copied = offset(token) + token.len();
    }
    Ok(bound + &script.text[copied..])
}

impl Session {
    pub(super) fn call(&mut self, mut body: Cursor) -> Result<Grid> {
        let object = self.catalog.read(PROCEDURE, &mut body)?;
        let (procedure, list) = (Procedure::read(&object.sql)?, body.group()?);
        body.expect_end("';'")?;
        let arguments =
            if list.is_done() { Vec::new() } else { list.list(|argument| until(argument, &[","]))? };
        if arguments.len() != procedure.parameters.len() {
            return Err(Error::sql(format!(
                "SQL compilation error: {} takes {} arguments",
                object.name.object,
                procedure.parameters.len()
            )));
        }
        let variable = |((name, type_name), argument): ((String, String), &String)| {
            Ok((name, (Some(type_name), self.evaluate(argument)?)))
        };
        let variables =
            procedure.parameters.into_iter().zip(&arguments).map(variable).collect::<Result<_>>()?;
        self.run_block(&object.name.object, &procedure.steps, variables)
    }

    /// Runs the statement, or the block, that an expression gives.
    pub(super) fn execute_immediate(&mut self, body: Cursor) -> Result<Grid> {
        let text = self.evaluate(&body.rest())?.unwrap_or_default();
        let script = Script::new("", &text);
        let lexed = script.lex()?;
        match lexed.statements().collect::<Vec<_>>()[..] {
            [first, ..] if first.is_at("BEGIN") || first.is_at("DECLARE") => {
                self.run_block("anonymous block", &read_block(&text)?, Variables::new())
            }
            [only] => self.nested(|session| session.dispatch(only)),
            ref others => Err(Error::sql(format!(
                "000008 (0A000): Actual statement count {} did not match the desired statement count 1.",
                others.len()
            ))),
        }
    }

    fn nested(&mut self, run: impl FnOnce(&mut Self) -> Result<Grid>) -> Result<Grid> {
        if self.depth == MOST_DEPTH {
            return Err(Error::sql(format!(
                "loadgate cannot run calls that are nested over {MOST_DEPTH} deep, the limit"
            )));
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    fn run_block(&mut self, name: &str, steps: &[Step], mut variables: Variables) -> Result<Grid> {
        self.nested(|session| {
            let (mut loads, mut returned) = (Vec::<Report>::new(), None);
            for step in steps {
                let sql = match step {
                    Step::Assign(name, declared, value) => {
                        let type_name = declared.clone().or_else(|| variables.get(name)?.0.clone());
                        let value = bind(value, &variables, true)?;
                        let value =
                            session.evaluate(&type_name.as_ref().map_or(value.clone(), |type_name| {
                                format!("CAST({value} AS {type_name})")
                            }))?;
                        variables.insert(name.clone(), (type_name, value));
                        continue;
                    }
                    Step::Return(value) => {
                        returned = session.evaluate(&bind(value, &variables, true)?)?;
                        break;
                    }
                    Step::Execute(text) => format!("EXECUTE IMMEDIATE {}", bind(text, &variables, true)?),
                    Step::Sql(sql) => bind(sql, &variables, false)?,
                };
                loads.extend_from_slice(session.execute(Script::new("", sql).lex()?.all())?.loads());
            }
            Ok(Grid::of(Dialect::Snowflake, &name.replace(',', " "), [row![returned]])?.with_loads(loads))
        })
    }
}
