-- MatrixOne: naming an error column turns a bad record into a row.
CREATE EXTERNAL TABLE feed (id INT, customer VARCHAR(40), placed DATE, total DECIMAL(10,2))
INFILE{'filepath'='examples/orders.csv'} FIELDS TERMINATED BY ',' IGNORE 1 LINES;
CREATE TABLE good_orders (id INT, customer VARCHAR(40), placed DATE, total DECIMAL(10,2));

INSERT INTO good_orders SELECT * FROM feed WHERE __mo_error_message IS NULL;
SELECT count(*), sum(total) FROM good_orders;
SELECT __mo_file_line, __mo_error_text FROM feed WHERE __mo_error_message IS NOT NULL;
