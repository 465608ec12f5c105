CREATE SCHEMA staging;
CREATE TABLE staging.tools (sku INT, name VARCHAR(8));
COPY staging.tools FROM 's3://feeds/stock.csv' IAM_ROLE default CSV MAXERROR 5;
