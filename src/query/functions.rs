//! The functions that loadgate adds to DataFusion's.

use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, IntervalMonthDayNano};
use arrow_array::{Array, ArrayRef, IntervalMonthDayNanoArray, StringArray, new_empty_array};
use arrow_schema::{DataType, Field, FieldRef, TimeUnit};
use datafusion::arrow::compute::kernels::numeric::add;
use datafusion::arrow::compute::{CastOptions, cast_with_options, concat};
use datafusion::error::Result as Outcome;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serde_json::value::RawValue;

use super::relation::{document, marked, own_error};
use super::{Setting, external, first_fault, taking_values, write_rows};
use crate::dialect::{Tweak, Type};
use crate::engine::plan::ErrorLimit;
use crate::engine::rows::Extras;
use crate::value::Kind;
use crate::{Dialect, Error, Input, Result};

type Body = dyn Fn(&[FieldRef], &[ArrayRef], &DataType) -> Result<ArrayRef> + Send + Sync;

/// Its name says all that it does.
struct Function {
    name: String,
    signature: Signature,
    returns: Box<dyn Fn(&DataType) -> Field + Send + Sync>,
    body: Box<Body>,
}

/// `returns` is given the type of the last argument.
pub fn function(
    name: &str,
    returns: impl Fn(&DataType) -> Field + Send + Sync + 'static,
    body: impl Fn(&[FieldRef], &[ArrayRef], &DataType) -> Result<ArrayRef> + Send + Sync + 'static,
) -> ScalarUDF {
    ScalarUDF::new_from_impl(Function {
        name: name.into(),
        signature: Signature::variadic_any(Volatility::Immutable),
        returns: Box::new(returns),
        body: Box::new(body),
    })
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Outcome<DataType> {
        Ok((self.returns)(arguments.last().unwrap_or(&DataType::Null)).data_type().clone())
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Outcome<FieldRef> {
        Ok((self.returns)(arguments.arg_fields.last().map_or(&DataType::Null, |field| field.data_type()))
            .into())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Outcome<ColumnarValue> {
        let arrays =
            call.args.iter().map(|value| value.to_array(call.number_rows)).collect::<Outcome<Vec<_>>>()?;
        (self.body)(&call.arg_fields, &arrays, call.return_field.data_type())
            .map(ColumnarValue::Array)
            .map_err(external)
    }
}

/// A value that does not fit is an error, where Arrow would make it NULL.
pub fn strict_cast(array: &dyn Array, data_type: &DataType) -> Result<ArrayRef, arrow_schema::ArrowError> {
    cast_with_options(array, data_type, &CastOptions { safe: false, ..CastOptions::default() })
}

pub fn converted(array: &dyn Array, data_type: &DataType) -> Result<ArrayRef> {
    strict_cast(array, data_type).map_err(Error::unstorable)
}

/// A cast is a load into a table of one column. If it is `lenient`, a bad value is NULL.
pub fn cast(
    name: &str,
    setting: &Setting,
    type_name: &str,
    format: Option<&str>,
    lenient: bool,
) -> Result<ScalarUDF> {
    let (dialect, setting, sql) =
        (setting.dialect, setting.clone(), format!("CREATE TABLE t (value {type_name})"));
    let tweak = |format: &str| {
        if type_name == "DATE" {
            Tweak::DateFormat(format.into())
        } else {
            Tweak::TimestampFormat(format.into())
        }
    };
    let options = match (format.map(|format| dialect.spell(&tweak(format))), dialect) {
        (Some(None), _) => {
            return Err(Error::sql(format!("loadgate cannot read a date by a format in {dialect}")));
        }
        (Some(Some(options)), _) => options,
        // A cast there takes more spellings than a load does, and cuts text that is too long.
        (None, Dialect::Redshift) => "DATEFORMAT 'auto' TIMEFORMAT 'auto' TRUNCATECOLUMNS".into(),
        (None, _) => String::new(),
    };
    let session = setting.clone();
    let table = move || {
        // All 38 digits need room before any value is seen.
        Ok::<_, Error>(session.load(&sql).with(&options).build()?.adjusted(|statement| {
            if let Kind::Decimal(decimal) = &mut statement.plan.columns[0].rule.kind {
                decimal.integer_bits.take_if(|_| decimal.precision == 38);
            }
        }))
    };
    let load = table()?;
    let plan = &load.statement.plan;
    let stored = Extras::default().empty_batch(plan).into_arrow().map_err(Error::unstorable)?.schema();
    let (returns, type_name) = (marked(&setting, &stored, plan).field(0).clone(), type_name.to_owned());
    let body = move |fields: &[FieldRef], arrays: &[ArrayRef], wanted: &DataType| {
        let load = taking_values(table()?, fields)?;
        let limit = if lenient { ErrorLimit::NONE } else { ErrorLimit::FIRST_ERROR };
        let (load, mut rows) = (load.adjusted(|statement| statement.plan.limit = limit), Vec::new());
        write_rows(fields, arrays, |_, out| out.push(b'\n'), &mut rows)?;
        let mut batches = load.check([Input::bytes("", rows)]).threads(1).error_columns(lenient).batches()?;
        let columns =
            batches.by_ref().map(|batch| Ok(batch?.column(0).clone())).collect::<Result<Vec<_>, _>>();
        if let Some(reject) = batches.report().and_then(|report| report.abort.as_ref()) {
            return Err(first_fault(dialect, reject));
        }
        let columns = columns.map_err(own_error)?;
        match columns.first() {
            None => Ok(new_empty_array(wanted)),
            Some(first) if first.data_type() == stored.field(0).data_type() => converted(
                &concat(&columns.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(Error::unstorable)?,
                wanted,
            ),
            _ => Err(Error::sql(format!(
                "loadgate cannot hold this value in a cast to {type_name}, which has 64 bits or microseconds"
            ))),
        }
    };
    Ok(function(name, move |_| returns.clone(), body))
}

/// Those that take no settings of a call.
pub fn others(dialect: Dialect) -> [ScalarUDF; 6] {
    let adder = |name, keeps_dates: bool| {
        let returns = move |data_type: &DataType| {
            let is_kept =
                matches!(data_type, DataType::Timestamp(..)) || keeps_dates && *data_type == DataType::Date32;
            Field::new(
                "",
                if is_kept { data_type.clone() } else { DataType::Timestamp(TimeUnit::Microsecond, None) },
                true,
            )
        };
        function(name, returns, |_, arrays, wanted| add_interval(arrays, wanted))
    };
    let summand = |data_type: &DataType| {
        Field::new(
            "",
            if data_type.is_integer() { DataType::Decimal128(20, 0) } else { data_type.clone() },
            true,
        )
    };
    [
        function("summand", summand, |_, arrays, wanted| converted(&arrays[0], wanted)),
        function("hex", |_| Field::new("", DataType::Utf8, true), |_, arrays, _| hex(&arrays[0])),
        function("get_path", |_| document(""), |_, arrays, _| get_path(arrays)),
        function("parse_json", |_| document(""), move |_, arrays, _| parse_json(dialect, arrays)),
        adder("add_days", true),
        adder("add_time", false),
    ]
}

fn hex(texts: &ArrayRef) -> Result<ArrayRef> {
    if texts.data_type().is_numeric() {
        return Err(Error::sql("loadgate cannot run hex of a number"));
    }
    let digits = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>();
    let bytes = converted(texts, &DataType::Binary)?;
    Ok(Arc::new(bytes.as_binary::<i32>().iter().map(|bytes| bytes.map(digits)).collect::<StringArray>()))
}

fn get_path(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = arrays.iter().map(|array| converted(array, &DataType::Utf8)).collect::<Result<Vec<_>>>()?;
    let texts: Vec<_> = texts.iter().map(|array| array.as_string::<i32>()).collect();
    let step = |document: &'_ str, key: &str| -> Option<String> {
        let found = match document.as_bytes().first()? {
            b'[' => {
                *serde_json::from_str::<Vec<&RawValue>>(document).ok()?.get(key.parse::<usize>().ok()?)?
            }
            _ => *serde_json::from_str::<HashMap<String, &RawValue>>(document).ok()?.get(key)?,
        };
        Some(found.get().into())
    };
    let value = |(row, document): (usize, Option<&str>)| {
        texts[1..].iter().try_fold(document?.to_owned(), |document, keys| step(&document, keys.value(row)))
    };
    Ok(Arc::new(texts[0].iter().enumerate().map(value).collect::<StringArray>()))
}

fn parse_json(dialect: Dialect, arrays: &[ArrayRef]) -> Result<ArrayRef> {
    let Some(Kind::Document(document)) = dialect.rule_of(Type::Document, &[]).map(|rule| rule.kind) else {
        return Err(Error::Internal("no type for documents".into()));
    };
    let strict = |text: &str| {
        document.check(text.as_bytes()).map_err(|_| {
            Error::sql(format!("Error parsing JSON: {}", text.chars().take(80).collect::<String>()))
        })?;
        let mut strict = Vec::new();
        document.write(text.as_bytes(), &mut strict);
        String::from_utf8(strict).map_err(Error::unstorable)
    };
    let texts = converted(&arrays[0], &DataType::Utf8)?;
    Ok(Arc::new(
        texts
            .as_string::<i32>()
            .iter()
            .map(|text| text.map(strict).transpose())
            .collect::<Result<StringArray>>()?,
    ))
}

/// In months, days and nanoseconds.
pub fn length_of(unit: &str) -> Result<(i64, i64, i64)> {
    const SECOND: i64 = 1_000_000_000;
    let unit = unit.to_lowercase();
    Ok(match unit.strip_suffix('s').filter(|unit| unit.len() > 1).unwrap_or(&unit) {
        "year" | "yr" | "y" | "yy" | "yyyy" => (12, 0, 0),
        "quarter" | "qtr" | "q" => (3, 0, 0),
        "month" | "mon" | "mm" => (1, 0, 0),
        "week" | "wk" | "w" => (0, 7, 0),
        "day" | "dd" | "d" => (0, 1, 0),
        "hour" | "hr" | "hh" | "h" => (0, 0, 3600 * SECOND),
        "minute" | "min" | "mi" | "m" => (0, 0, 60 * SECOND),
        "second" | "sec" | "s" => (0, 0, SECOND),
        "millisecond" | "ms" => (0, 0, 1_000_000),
        "microsecond" | "us" => (0, 0, 1000),
        _ => return Err(Error::sql(format!("dateadd has no unit {unit}"))),
    })
}

/// Its arguments are months, days, nanoseconds and a moment.
fn add_interval(arrays: &[ArrayRef], wanted: &DataType) -> Result<ArrayRef> {
    let [months, days, nanos, moments] = arrays else {
        return Err(Error::sql("dateadd takes a unit, a number and a date"));
    };
    let (months, days) = (converted(months, &DataType::Int32)?, converted(days, &DataType::Int32)?);
    let nanos = converted(nanos, &DataType::Int64)?;
    let parts = months
        .as_primitive::<Int32Type>()
        .iter()
        .zip(days.as_primitive::<Int32Type>())
        .zip(nanos.as_primitive::<Int64Type>());
    let intervals: IntervalMonthDayNanoArray = parts
        .map(|((months, days), nanos)| Some(IntervalMonthDayNano::new(months?, days?, nanos?)))
        .collect();
    add(&converted(moments, wanted)?, &intervals).map_err(Error::unstorable)
}
