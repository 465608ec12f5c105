CREATE DATABASE plant;
USE plant;
CREATE EXTERNAL TABLE supply (sku INT, name VARCHAR(8)) INFILE{'filepath'='s3://feeds/clean.csv'} FIELDS TERMINATED BY ',';
CREATE TABLE received (sku INT, name VARCHAR(8));
INSERT INTO received SELECT * FROM supply;
