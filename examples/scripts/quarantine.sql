-- Redshift: load everything as text, cast what is fit, and set the rest aside.
CREATE TABLE raw_orders (id VARCHAR(64), customer VARCHAR(64), placed VARCHAR(64), total VARCHAR(64));
CREATE TABLE march_orders (id BIGINT, placed DATE, total DECIMAL(10,2));
CREATE TABLE quarantine (LIKE raw_orders);

COPY raw_orders FROM 's3://supplier/orders.csv' IAM_ROLE default CSV IGNOREHEADER 1 MAXERROR 10;
SELECT line_number, error_message, raw_line FROM sys_load_error_detail WHERE query_id = pg_last_copy_id();

INSERT INTO march_orders SELECT id::BIGINT, placed::DATE, total::DECIMAL(10,2) FROM raw_orders WHERE placed ~ '^2026-03';
INSERT INTO quarantine SELECT * FROM raw_orders WHERE NOT placed ~ '^2026-03';
SELECT * FROM quarantine;
