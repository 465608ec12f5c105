//! Operators whose meaning depends on the types of their operands.

use arrow_schema::DataType;
use datafusion::common::DFSchema;
use datafusion::error::Result as Outcome;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::chains::{extend_chain, get_chain_type, is_long};
use super::functions::cast;
use super::{Setting, external};
use crate::Dialect;

#[derive(Debug)]
pub struct Operators(pub Setting);

impl ExprPlanner for Operators {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Outcome<PlannerResult<RawBinaryExpr>> {
        use BinaryOperator::{Divide, Eq, Gt, GtEq, Lt, LtEq, Minus, Modulo, Multiply, NotEq, Plus};
        let is_arithmetic = matches!(raw.op, Plus | Minus | Multiply | Divide | Modulo);
        if !is_arithmetic && !matches!(raw.op, Eq | NotEq | Lt | LtEq | Gt | GtEq) {
            return Ok(PlannerResult::Original(raw));
        }
        let get_type = |operand: &Expr| get_chain_type(operand).unwrap_or_else(|| operand.get_type(schema));
        let [Ok(left), Ok(right)] = [&raw.left, &raw.right].map(get_type) else {
            return Ok(PlannerResult::Original(raw));
        };
        let can_wrap_around =
            left.is_integer() && right.is_integer() && matches!(raw.op, Plus | Minus | Multiply);
        if can_wrap_around || is_arithmetic && left.is_numeric() && right.is_numeric() && is_long(&raw.left) {
            let symbol = raw.op.to_string().chars().next().unwrap_or_default();
            return extend_chain(raw.left, symbol, raw.right, [&left, &right]).map(PlannerResult::Planned);
        }
        let coerced = |operand: Expr, own: &DataType, other: &DataType| {
            if own.is_string() && (other.is_numeric() || is_arithmetic && other.is_string()) {
                self.as_number(operand)
            } else {
                Ok(operand)
            }
        };
        let (left, right) = (coerced(raw.left, &left, &right)?, coerced(raw.right, &right, &left)?);
        Ok(PlannerResult::Original(RawBinaryExpr { op: raw.op, left, right }))
    }
}

impl Operators {
    /// Text that meets a number becomes one.
    fn as_number(&self, text: Expr) -> Outcome<Expr> {
        let type_name = match self.0.dialect {
            Dialect::Snowflake => "NUMBER(18,5)",
            Dialect::MatrixOne => "DOUBLE",
            Dialect::Redshift => return Ok(text),
        };
        Ok(cast("as_number", &self.0, type_name, None, false).map_err(external)?.call(vec![text]))
    }
}
