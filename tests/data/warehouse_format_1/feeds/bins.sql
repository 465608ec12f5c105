CREATE TABLE bins (sku INT, name VARCHAR(8));
