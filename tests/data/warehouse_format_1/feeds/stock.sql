CREATE TABLE stock (sku INT, name VARCHAR(8));
