//! Making a parsed query mean what it does in the dialect.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CastKind, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Query,
    SelectItem, SetExpr, Statement, TableAlias, TableAliasColumnDef, TableFactor, Value, VisitMut,
    VisitorMut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

use super::chains::regroup_associative;
use super::{Scope, Setting, functions};
use crate::dialect::Type;
use crate::{Dialect, Error, Result};

/// What follows this in a column's name only keeps it apart from others.
const APART: char = '\u{1}';
/// Snowflake's integers are decimals, which DataFusion does not take for a length or a position.
const AS_COUNT: &str = "CAST(_0 AS BIGINT)";

pub fn shown_name(name: &str) -> &str {
    name.split(APART).next().unwrap_or(name)
}

/// `hidden` has the tables with columns that `*` leaves out.
pub fn rewrite(
    setting: &Setting,
    context: &SessionContext,
    scope: &dyn Scope,
    hidden: &[(String, Vec<String>)],
    statement: &mut Statement,
) -> Result<()> {
    functions::others(setting.dialect).into_iter().for_each(|function| context.register_udf(function));
    if let Statement::Query(query) = statement {
        name_columns(setting.dialect, &mut query.body);
    }
    let now = jiff::Timestamp::now().to_zoned_datetime(setting.time_zone());
    match statement.visit(&mut Rewriter { setting, context, scope, hidden, now, casts: HashMap::new() }) {
        ControlFlow::Break(error) => Err(error),
        ControlFlow::Continue(()) => Ok(()),
    }
}

/// An expression is called by its own text, and two columns may have one name.
fn name_columns(dialect: Dialect, body: &mut SetExpr) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::SetOperation { left, .. } => return name_columns(dialect, left),
        _ => return,
    };
    let mut names = HashSet::new();
    for (index, item) in select.projection.iter_mut().enumerate() {
        let (expr, name) = match &*item {
            SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone()),
            SelectItem::UnnamedExpr(expr) => (expr, name_of(dialect, expr)),
            _ => continue,
        };
        let is_plain =
            matches!(&*item, SelectItem::UnnamedExpr(Expr::Identifier(_) | Expr::CompoundIdentifier(_)));
        if names.contains(&name) || !is_plain {
            let alias = if names.contains(&name) { format!("{name}{APART}{index}") } else { name.clone() };
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', alias) };
        }
        names.insert(name);
    }
}

fn name_of(dialect: Dialect, expr: &Expr) -> String {
    match (expr, dialect) {
        (Expr::Identifier(name), _) => name.value.clone(),
        (Expr::CompoundIdentifier(names), _) => names.last().map_or_default(|name| name.value.clone()),
        (Expr::Cast { expr, .. }, Dialect::Redshift) => name_of(dialect, expr),
        (Expr::Function(call), Dialect::Redshift) => call.name.to_string(),
        (_, Dialect::Redshift) => "?column?".into(),
        (_, Dialect::Snowflake) => expr.to_string().replace('"', "").to_uppercase(),
        _ => expr.to_string(),
    }
}

struct Rewriter<'a> {
    setting: &'a Setting,
    context: &'a SessionContext,
    scope: &'a dyn Scope,
    hidden: &'a [(String, Vec<String>)],
    now: jiff::ZonedDateTime,
    casts: HashMap<(String, Option<String>, bool), String>,
}

impl VisitorMut for Rewriter<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        self.hide(&mut query.body).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    /// DataFusion names the columns of `VALUES` in lower case.
    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        if let TableFactor::Derived { subquery, alias, .. } = factor
            && let SetExpr::Values(values) = &*subquery.body
            && alias.as_ref().is_none_or(|alias| alias.columns.is_empty())
        {
            let names = (1..=values.rows.first().map_or(0, |row| row.len()))
                .map(|number| self.setting.dialect.folded(&format!("column{number}")));
            let unnamed =
                TableAlias { explicit: true, name: Ident::new("values"), columns: Vec::new(), at: None };
            alias.get_or_insert(unnamed).columns = names.map(TableAliasColumnDef::from_name).collect();
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        regroup_associative(expr);
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        match self.replacement(expr) {
            Ok(Some(new)) => *expr = new,
            Ok(None) => {}
            Err(error) => return ControlFlow::Break(error),
        }
        ControlFlow::Continue(())
    }
}

impl Rewriter<'_> {
    fn hide(&self, body: &mut SetExpr) -> Result<()> {
        let select = match body {
            SetExpr::Select(select) => select,
            SetExpr::SetOperation { left, right, .. } => return self.hide(left).and(self.hide(right)),
            _ => return Ok(()),
        };
        let mut tables = Vec::new();
        for factor in select
            .from
            .iter()
            .flat_map(|from| from.joins.iter().map(|join| &join.relation).chain([&from.relation]))
        {
            let TableFactor::Table { name, alias, .. } = factor else { continue };
            let name = name.0.last().and_then(|part| part.as_ident()).map(|name| &name.value);
            let found = self.hidden.iter().find(|(table, _)| Some(table) == name);
            tables.extend(found.map(|(table, columns)| {
                (alias.as_ref().map_or(table, |alias| &alias.name.value).clone(), columns)
            }));
        }
        for item in &mut select.projection {
            let (table, options) = match item {
                SelectItem::Wildcard(options) => (tables.first(), options),
                SelectItem::QualifiedWildcard(name, options) => (
                    tables.iter().find(|(table, _)| {
                        name.to_string().replace('"', "").rsplit('.').nth(1) == Some(table)
                    }),
                    options,
                ),
                _ => continue,
            };
            let Some((_, columns)) = table else { continue };
            let sql = format!("* EXCLUDE (\"{}\")", columns.join("\", \""));
            if let SelectItem::Wildcard(parsed) = parser(&sql)?.parse_select_item().map_err(unparsed)? {
                options.opt_exclude = parsed.opt_exclude;
            }
        }
        Ok(())
    }

    fn replacement(&mut self, expr: &Expr) -> Result<Option<Expr>> {
        let dialect = self.setting.dialect;
        Ok(Some(match expr {
            Expr::Cast { format: Some(_), .. } => {
                return Err(Error::sql("loadgate cannot run a cast with a FORMAT"));
            }
            Expr::Cast { kind, expr, data_type, .. } if data_type.to_string() != "INTERVAL" => {
                self.cast(expr, &data_type.to_string(), None, *kind == CastKind::TryCast)?
            }
            Expr::TypedString(typed) => {
                self.cast(&Expr::Value(typed.value.clone()), &typed.data_type.to_string(), None, false)?
            }
            // Only Redshift divides whole numbers into a whole number.
            Expr::BinaryOp { left, op: BinaryOperator::Divide, right } if dialect != Dialect::Redshift => {
                fill(
                    if dialect == Dialect::Snowflake {
                        "((_0) * 1.00) / (_1)"
                    } else {
                        "((_0) * CAST(1 AS DECIMAL(1, 0))) / NULLIF(_1, 0)"
                    },
                    &[left, right],
                )?
            }
            Expr::RLike { negated, expr, pattern, .. } => {
                fill(if *negated { "NOT _0" } else { "_0" }, &[&self.matches(expr, pattern)?])?
            }
            Expr::Identifier(name)
                if name.quote_style.is_none() && name.value == "sysdate" && dialect == Dialect::Redshift =>
            {
                return self.call("sysdate", &[]);
            }
            Expr::Substring { .. } => {
                let mut call = expr.clone();
                if let Expr::Substring { substring_from, substring_for, .. } = &mut call {
                    for count in [substring_from, substring_for].into_iter().flatten() {
                        **count = fill(AS_COUNT, &[count])?;
                    }
                }
                call
            }
            Expr::Function(call) => {
                if let Some(call) = with_fitted_argument(call)? {
                    return Ok(Some(call));
                }
                let listed =
                    if let FunctionArguments::List(list) = &call.args { &list.args[..] } else { &[] };
                let arguments = listed.iter().map(|argument| {
                    if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument {
                        Some(expr)
                    } else {
                        None
                    }
                });
                return arguments.collect::<Option<Vec<_>>>().map_or(Ok(None), |arguments| {
                    self.call(&call.name.to_string().to_lowercase(), &arguments)
                });
            }
            _ => return Ok(None),
        }))
    }

    fn call(&mut self, name: &str, arguments: &[&Expr]) -> Result<Option<Expr>> {
        let dialect = self.setting.dialect;
        let number = arguments.first().and_then(|number| number.to_string().parse().ok());
        if let Some(value) = self.scope.constant(name, number) {
            return value
                .as_str()
                .map_or_else(|| fill(&value.to_string(), &[]), |value| Ok(text(value)))
                .map(Some);
        }
        let named = |of: Type| dialect.type_name(of).unwrap_or_default();
        let now = |zoned: &jiff::ZonedDateTime, format| text(&zoned.strftime(format).to_string());
        let (lenient, converter) = name.strip_prefix("try_").map_or((false, name), |name| (true, name));
        let format = arguments.get(1).and_then(|format| {
            if let Expr::Value(value) = format { value.value.clone().into_string() } else { None }
        });
        Ok(Some(match (converter, arguments) {
            ("current_date" | "curdate", []) => self.cast(&now(&self.now, "%F"), "DATE", None, false)?,
            ("sysdate", []) => self.cast(
                &now(&self.now.with_time_zone(jiff::tz::TimeZone::UTC), "%F %T%.6f"),
                &named(Type::Timestamp),
                None,
                false,
            )?,
            ("current_timestamp" | "getdate" | "now" | "localtimestamp", [] | [_])
                if dialect == Dialect::Snowflake =>
            {
                self.cast(&now(&self.now, "%F %T%.6f%:z"), "TIMESTAMP_LTZ", None, false)?
            }
            ("current_timestamp" | "getdate" | "now" | "localtimestamp", [] | [_]) => {
                self.cast(&now(&self.now, "%F %T%.6f"), &named(Type::Timestamp), None, false)?
            }
            ("to_date" | "date", [value, ..]) if arguments.len() == 1 + usize::from(format.is_some()) => {
                self.cast(value, "DATE", format, lenient)?
            }
            ("to_timestamp" | "to_timestamp_ntz", [value, ..])
                if arguments.len() == 1 + usize::from(format.is_some()) =>
            {
                self.cast(value, &named(Type::Timestamp), format, lenient)?
            }
            ("to_number" | "to_decimal" | "to_numeric", [value, sizes @ ..]) if format.is_none() => {
                let sizes: Vec<_> = sizes.iter().map(ToString::to_string).collect();
                self.cast(
                    value,
                    &format!(
                        "DECIMAL({})",
                        Some(sizes.join(",")).filter(|sizes| !sizes.is_empty()).unwrap_or("38".into())
                    ),
                    None,
                    lenient,
                )?
            }
            ("to_double", [value]) => self.cast(value, &named(Type::Float), None, lenient)?,
            ("to_boolean", [value]) => self.cast(value, &named(Type::Boolean), None, lenient)?,
            ("to_varchar" | "to_char", [value]) => self.cast(value, "VARCHAR", None, false)?,
            ("to_variant", [value]) => self.cast(value, "VARIANT", None, false)?,
            // DataFusion has these, with formats of another notation.
            ("to_char" | "to_date" | "to_timestamp" | "to_time" | "date_format", _) => {
                return Err(Error::sql(format!("loadgate cannot run {name} with these arguments")));
            }
            ("dateadd", [unit, count, moment]) => {
                let unit = unit.to_string();
                let (months, days, nanos) = functions::length_of(unit.trim_matches('\''))?;
                let name = if nanos == 0 && dialect == Dialect::Snowflake { "add_days" } else { "add_time" };
                fill(
                    &format!("{name}({months} * (_0), {days} * (_0), {nanos} * (_0), _1)"),
                    &[&fill(AS_COUNT, &[count])?, moment],
                )?
            }
            ("mod", [_, _]) => fill("((_0) % (_1))", arguments)?,
            ("zeroifnull", [_]) => fill("coalesce(_0, 0)", arguments)?,
            ("year" | "month" | "day" | "hour" | "minute", [_]) => {
                fill(&format!("date_part('{name}', _0)"), arguments)?
            }
            ("json_parse", [_]) => fill("parse_json(_0)", arguments)?,
            ("iff" | "if", [_, _, _]) => fill("CASE WHEN _0 THEN _1 ELSE _2 END", arguments)?,
            ("len", [_]) => fill("length(_0)", arguments)?,
            ("length", [_]) if dialect == Dialect::MatrixOne => fill("octet_length(_0)", arguments)?,
            // DataFusion's passes over a NULL.
            ("concat", [_, ..]) => {
                let operands: String = (0..arguments.len()).map(|index| format!(" || (_{index})")).collect();
                fill(&format!("(''{operands})"), arguments)?
            }
            ("regexp_like" | "rlike", [value, pattern]) => self.matches(value, pattern)?,
            ("regexp_replace", [_, _]) => fill("regexp_replace(_0, _1, '', 'g')", arguments)?,
            ("regexp_replace", [_, _, _]) => fill("regexp_replace(_0, _1, _2, 'g')", arguments)?,
            _ => return Ok(None),
        }))
    }

    /// In Snowflake a pattern must match the whole value.
    fn matches(&self, value: &Expr, pattern: &Expr) -> Result<Expr> {
        fill(
            if self.setting.dialect == Dialect::Snowflake {
                "regexp_like(_0, '^(?:' || (_1) || ')$')"
            } else {
                "regexp_like(_0, _1)"
            },
            &[value, pattern],
        )
    }

    fn cast(&mut self, value: &Expr, type_name: &str, format: Option<String>, lenient: bool) -> Result<Expr> {
        let type_name = match (type_name, self.setting.dialect) {
            ("SIGNED" | "SIGNED INTEGER", Dialect::MatrixOne) => "BIGINT",
            ("UNSIGNED" | "UNSIGNED INTEGER", Dialect::MatrixOne) => "BIGINT UNSIGNED",
            ("CHAR", Dialect::MatrixOne) => "TEXT",
            ("VARCHAR" | "TEXT", Dialect::Redshift) => "VARCHAR(MAX)",
            _ => type_name,
        };
        let (key, new) = ((type_name.to_owned(), format, lenient), format!("cast_{}", self.casts.len()));
        if !self.casts.contains_key(&key) {
            self.context.register_udf(functions::cast(
                &new,
                self.setting,
                type_name,
                key.1.as_deref(),
                lenient,
            )?);
        }
        fill(&format!("{}(_0)", self.casts.entry(key).or_insert(new)), &[value])
    }
}

/// The call, if DataFusion's function needs an argument in another type.
fn with_fitted_argument(call: &Function) -> Result<Option<Expr>> {
    let (index, template) = match &*call.name.to_string().to_lowercase() {
        // A sum of integers would wrap around, and their average would be a float.
        "sum" | "avg" => (0, "summand(_0)"),
        "left" | "right" | "lpad" | "rpad" | "repeat" => (1, AS_COUNT),
        "split_part" => (2, AS_COUNT),
        _ => return Ok(None),
    };
    let mut call = call.clone();
    if let FunctionArguments::List(list) = &mut call.args
        && let Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))) = list.args.get_mut(index)
    {
        *argument = fill(template, &[argument])?;
    }
    Ok(Some(Expr::Function(call)))
}

fn text(value: &str) -> Expr {
    Expr::value(Value::SingleQuotedString(value.into()))
}

fn parser(sql: &str) -> Result<Parser<'static>> {
    Parser::new(&GenericDialect {}).try_with_sql(sql).map_err(unparsed)
}

fn unparsed(error: impl ToString) -> Error {
    Error::Internal(error.to_string())
}

/// A template with these expressions for `_0`, `_1` and so on. They never become text again.
fn fill(template: &str, arguments: &[&Expr]) -> Result<Expr> {
    let mut filled = parser(template)?.parse_expr().map_err(unparsed)?;
    let _ = datafusion::sql::sqlparser::ast::visit_expressions_mut(&mut filled, |expr| {
        if let Expr::Identifier(name) = expr
            && let Some(argument) = name.value[1..].parse().ok().and_then(|index: usize| arguments.get(index))
        {
            *expr = (*argument).clone();
        }
        ControlFlow::<()>::Continue(())
    });
    Ok(filled)
}
