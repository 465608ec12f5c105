-- Snowflake: load what is good, keep what is not, and put that in a stage for the supplier.
CREATE TABLE IF NOT EXISTS orders (order_id INT NOT NULL, customer VARCHAR(20), placed DATE, total NUMBER(10,2));
CREATE TABLE IF NOT EXISTS bad_orders (line INT, reason STRING, record STRING);
CREATE STAGE IF NOT EXISTS inbox FILE_FORMAT = (TYPE = CSV SKIP_HEADER = 1 FIELD_OPTIONALLY_ENCLOSED_BY = '"');
CREATE STAGE IF NOT EXISTS outbox;

CREATE OR REPLACE PROCEDURE load_orders(source STRING) RETURNS STRING LANGUAGE SQL AS
$$
DECLARE
    job STRING;
BEGIN
    EXECUTE IMMEDIATE 'COPY INTO orders FROM ' || :source || ' ON_ERROR = CONTINUE';
    job := LAST_QUERY_ID();
    INSERT INTO bad_orders SELECT line, error, rejected_record FROM TABLE(VALIDATE(orders, JOB_ID => :job));
    COPY INTO @outbox/bad_orders.csv FROM bad_orders
        FILE_FORMAT = (TYPE = CSV COMPRESSION = NONE FIELD_OPTIONALLY_ENCLOSED_BY = '"')
        HEADER = TRUE SINGLE = TRUE OVERWRITE = TRUE;
    RETURN 'Loaded ' || :source;
END;
$$;

PUT file://examples/orders.csv @inbox;
CALL load_orders('@inbox');
SELECT line, reason FROM bad_orders ORDER BY line;
