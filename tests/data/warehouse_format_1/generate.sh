#!/usr/bin/env bash
# Records how `warehouse/` and `expected/` were written. Both are frozen: they stand for what users have stored.
#
# Usage: generate.sh BINARY, where BINARY is commit 4e04b5c built with `--features full`.
# The ledger stores absolute input paths, so the loads run in /srv/feeds, which must not exist.
set -euo pipefail
binary=$(realpath "$1")
fixture=$(cd "$(dirname "$0")" && pwd)
mkdir /srv/feeds
trap 'rm -r /srv/feeds' EXIT
cp "$fixture"/feeds/* /srv/feeds
cd /srv/feeds

# Runs the binary with the remaining arguments, and requires exit status $1.
expect_status() {
  local status=0
  "$binary" "${@:2}" >/dev/null || status=$?
  [ "$status" = "$1" ] || { echo "exit status $status, expected $1: ${*:2}" >&2; exit 1; }
}

# Snowflake, jobs 1 to 10.
expect_status 3 load orders.csv -s orders.sql
expect_status 3 load --retry 1 orders.retry.csv
expect_status 0 load orders.csv -s orders.sql # Skipped as already loaded.
expect_status 1 load stock.csv -s stock.sql --on-error abort
expect_status 3 load stock.latin1.csv -s stock.sql --delimiter ';' --skip-header 1 --null NA --encoding latin1 --max-error 5
expect_status 3 load named.csv -s stock.sql --on-error continue --with 'PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE'
expect_status 3 load stock.jsonl -s stock.sql --on-error continue --with 'TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE'
expect_status 0 load clean.csv -s stock.sql --with 'VALIDATION_MODE = RETURN_ERRORS'
expect_status 0 load cities.csv --table cities # No SQL.
mkfifo pipe
"$binary" load - -s stock.sql --with 'TYPE = CSV' <>pipe & # Killed while it waits for input.
until "$binary" history --job 10 >/dev/null 2>&1; do :; done
kill -KILL $!
wait $! 2>/dev/null || true

# Redshift, jobs 11 and 12.
expect_status 1 load events.txt -s events.sql --dialect redshift
expect_status 3 load events.txt -s events.sql --dialect redshift --on-error skip_file_3 --single-line

# MatrixOne, jobs 13 and 14.
expect_status 3 load readings.csv -s readings.sql --dialect matrixone --quote none --null NA --encoding latin1 --on-error continue
expect_status 3 load stock.csv -s bins.sql --dialect matrixone --max-error 5

# Scripts, jobs 15 to 20.
expect_status 3 sql snowflake.sql --map s3://feeds=.
expect_status 3 sql redshift.sql --map s3://feeds=. --dialect redshift
expect_status 0 sql matrixone.sql --map s3://feeds=. --dialect matrixone

mkdir expected
"$binary" history --json >expected/history.json
for job in $(seq 1 9) $(seq 11 20); do
  "$binary" rejects --job "$job" --json >>expected/rejects.jsonl
  # Job 16 loads from a SELECT, so it has no raw records.
  [ "$job" = 16 ] || "$binary" rejects --job "$job" --raw - >>expected/records.txt
done
cp -r warehouse expected "$fixture"
