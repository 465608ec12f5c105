CREATE EXTERNAL TABLE orders (id INT, customer VARCHAR(40), placed DATE, total DECIMAL(10,2))
INFILE{'filepath'='examples/orders.csv'}
FIELDS TERMINATED BY ',' IGNORE 1 LINES;
