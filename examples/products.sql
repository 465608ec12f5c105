CREATE TABLE products (sku VARCHAR(8) NOT NULL, name VARCHAR(30), price NUMBER(6,2), in_stock BOOLEAN);
