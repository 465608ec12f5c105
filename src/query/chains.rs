//! Long chains of operators, in forms that DataFusion plans in linear time.
//!
//! It derives an expression's type anew at each level, so a chain that is nested to the left takes quadratic time.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{ArrowError, DataType, Field};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::error::Result as Outcome;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::type_coercion::binary::BinaryTypeCoercer;
use datafusion::logical_expr::{Expr, Operator};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, Value};

use super::failed;
use super::functions::{converted, function};
use crate::{Error, Result};

/// The name of a chain's function is this, and then one symbol for each of its operators.
const NAME_PREFIX: &str = "arithmetic";
/// A chain of up to this many operands is left to DataFusion.
const MAX_PLAIN_OPERANDS: usize = 16;

/// Regroups a long chain of `AND`, `OR` or `||` into short ones in parentheses.
pub fn regroup_associative(expr: &mut ast::Expr) {
    let ast::Expr::BinaryOp {
        op: op @ (BinaryOperator::And | BinaryOperator::Or | BinaryOperator::StringConcat),
        ..
    } = expr
    else {
        return;
    };
    let operator = op.clone();
    let lefts = std::iter::successors(Some(&*expr), |expr| match expr {
        ast::Expr::BinaryOp { left, op, .. } if *op == operator => Some(left),
        _ => None,
    });
    if lefts.take(2 * MAX_PLAIN_OPERANDS + 1).count() <= 2 * MAX_PLAIN_OPERANDS {
        return;
    }
    let empty_text = || ast::Expr::value(Value::SingleQuotedString(String::new()));
    // From the last operand to the first.
    let (mut rest, mut operands) = (std::mem::replace(expr, empty_text()), Vec::new());
    loop {
        match rest {
            ast::Expr::BinaryOp { left, op, right } if op == operator => {
                operands.push(*right);
                rest = *left;
            }
            first => break operands.push(first),
        }
    }
    let join = |left: ast::Expr, right: ast::Expr| ast::Expr::BinaryOp {
        left: left.into(),
        op: operator.clone(),
        right: right.into(),
    };
    let groups = std::iter::from_fn(|| {
        let members = operands.split_off(operands.len().saturating_sub(MAX_PLAIN_OPERANDS));
        // Only text turns the number after it into text.
        let start = (operator == BinaryOperator::StringConcat && !members.is_empty()).then(empty_text);
        start
            .into_iter()
            .chain(members.into_iter().rev())
            .reduce(join)
            .map(|group| ast::Expr::Nested(group.into()))
    });
    *expr = groups.reduce(join).unwrap_or_else(empty_text);
}

fn as_chain(expr: &Expr) -> Option<&ScalarFunction> {
    match expr {
        Expr::ScalarFunction(call) if call.name().starts_with(NAME_PREFIX) => Some(call),
        _ => None,
    }
}

/// Returns the type of `expr` if it is a chain, without visiting its operands.
pub fn get_chain_type(expr: &Expr) -> Option<Outcome<DataType>> {
    as_chain(expr).map(|call| call.func.return_type(&[]))
}

/// Returns whether `expr` is a long run of arithmetic, which further operators should [extend](extend_chain).
pub fn is_long(expr: &Expr) -> bool {
    let mut lefts = std::iter::successors(Some(expr), |expr| match expr {
        Expr::BinaryExpr(binary) => Some(&binary.left),
        _ => None,
    });
    as_chain(expr).is_some_and(|call| {
        call.args.len() > MAX_PLAIN_OPERANDS || matches!(call.args[0], Expr::BinaryExpr(_))
    }) || lefts.nth(MAX_PLAIN_OPERANDS).is_some()
}

/// Returns one call for `left`, the arithmetic operator `symbol` and `right`. Unlike DataFusion's own operators, it
/// fails where integers overflow.
pub fn extend_chain(left: Expr, symbol: char, right: Expr, types: [&DataType; 2]) -> Outcome<Expr> {
    let result_type = match types {
        [left, right] if left.is_integer() && right.is_integer() => DataType::Int64,
        [left, right] => BinaryTypeCoercer::new(left, &parse_operator(symbol), right).get_result_type()?,
    };
    let (mut name, mut operands) = match left {
        Expr::ScalarFunction(call) if call.name().starts_with(NAME_PREFIX) => {
            (call.name().to_owned(), call.args)
        }
        other => (NAME_PREFIX.to_owned(), vec![other]),
    };
    name.push(symbol);
    operands.push(right);
    let symbols = name[NAME_PREFIX.len()..].to_owned();
    let body = move |_: &[Arc<Field>], operands: &[ArrayRef], result_type: &DataType| {
        let mut steps = symbols.chars().zip(&operands[1..]);
        let result =
            steps.try_fold(operands[0].clone(), |left, (symbol, right)| apply(&left, symbol, right))?;
        converted(&result, result_type)
    };
    Ok(function(&name, move |_| Field::new("", result_type.clone(), true), body).call(operands))
}

fn parse_operator(symbol: char) -> Operator {
    match symbol {
        '+' => Operator::Plus,
        '-' => Operator::Minus,
        '*' => Operator::Multiply,
        '/' => Operator::Divide,
        _ => Operator::Modulo,
    }
}

fn apply(left: &ArrayRef, symbol: char, right: &ArrayRef) -> Result<ArrayRef> {
    let (operator, are_integers) =
        (parse_operator(symbol), left.data_type().is_integer() && right.data_type().is_integer());
    let (left_type, right_type) = if are_integers {
        (DataType::Int64, DataType::Int64)
    } else {
        BinaryTypeCoercer::new(left.data_type(), &operator, right.data_type())
            .get_input_types()
            .map_err(failed)?
    };
    let kernel = match operator {
        Operator::Plus => numeric::add,
        Operator::Minus => numeric::sub,
        Operator::Multiply => numeric::mul,
        Operator::Divide => numeric::div,
        _ => numeric::rem,
    };
    kernel(&converted(left, &left_type)?, &converted(right, &right_type)?).map_err(|error| match error {
        ArrowError::ArithmeticOverflow(_) if are_integers => {
            Error::sql("loadgate cannot hold this result in 64 bits; cast an operand to a decimal")
        }
        other => failed(other.into()),
    })
}
