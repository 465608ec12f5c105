//! Checks the example feed through the library: `cargo run --example check`.

use loadgate::Load;

fn main() -> loadgate::Result<()> {
    let load = Load::builder().sql_file("examples/orders.sql").build()?;
    let check = load.check(["examples/orders.csv"]);
    let report =
        check.on_reject(|reject| println!("line {}: {}", reject.line.unwrap_or(0), reject.error)).run()?;
    println!("{:?}: {} of {} rows load", report.outcome, report.totals.rows_loaded, report.totals.rows);
    Ok(())
}
