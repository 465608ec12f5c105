-- Snowflake: find the bad rows without loading, then mend them on the way in.
CREATE OR REPLACE TABLE deliveries (order_id INT, customer VARCHAR(20), placed DATE, total NUMBER(10,2));
CREATE OR REPLACE STAGE supplier URL = 's3://supplier/'
    FILE_FORMAT = (TYPE = CSV SKIP_HEADER = 1 FIELD_OPTIONALLY_ENCLOSED_BY = '"');

COPY INTO deliveries FROM @supplier/orders.csv VALIDATION_MODE = RETURN_ERRORS;
SELECT line, error FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()));

COPY INTO deliveries FROM (SELECT $1, $2, TRY_TO_DATE($3), TRY_TO_NUMBER($4, 10, 2) FROM @supplier/orders.csv);
SELECT order_id, placed, total FROM deliveries WHERE placed IS NULL OR total IS NULL;
