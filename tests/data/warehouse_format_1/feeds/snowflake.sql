CREATE DATABASE depot;
CREATE SCHEMA depot.inbound;
USE SCHEMA depot.inbound;
CREATE FILE FORMAT commas TYPE = CSV FIELD_DELIMITER = ',' TRIM_SPACE = TRUE;
CREATE STAGE inbox FILE_FORMAT = (FORMAT_NAME = commas);
CREATE STAGE supplier URL = 's3://feeds/' FILE_FORMAT = (FORMAT_NAME = commas);
CREATE TABLE parts (sku INT, name VARCHAR(8));
ALTER TABLE parts ALTER COLUMN name SET DATA TYPE VARCHAR(20);
CREATE TABLE scratch (sku INT, name VARCHAR(8));
CREATE TABLE "Unused Table" (note VARCHAR);
CREATE PROCEDURE load_parts(source STRING) RETURNS STRING LANGUAGE SQL AS
$$
BEGIN
    EXECUTE IMMEDIATE 'COPY INTO depot.inbound.parts FROM ' || :source || ' ON_ERROR = CONTINUE';
    RETURN 'Loaded ' || :source;
END;
$$;

PUT file://stock.csv @inbox;
PUT file://clean.csv @inbox/later AUTO_COMPRESS = FALSE;
CALL load_parts('@depot.inbound.inbox/stock.csv');
COPY INTO parts FROM (SELECT $1::INT + 100, $2 FROM @supplier/clean.csv);
INSERT INTO parts VALUES (7, 'inserted');
COPY INTO scratch FROM @supplier/clean.csv;
TRUNCATE TABLE scratch;
