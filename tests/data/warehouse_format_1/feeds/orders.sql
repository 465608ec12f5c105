CREATE TABLE shop.sales.orders (
    id INT IDENTITY, code VARCHAR(4) NOT NULL, total NUMBER(10,2), weight FLOAT, paid BOOLEAN, placed DATE,
    shipped TIMESTAMP_TZ(3), token BINARY(2), details VARIANT, channel VARCHAR DEFAULT 'web'
);
COPY INTO shop.sales.orders (code, total, weight, paid, placed, shipped, token, details) FROM @feeds
    FILE_FORMAT = (SKIP_HEADER = 1 FIELD_OPTIONALLY_ENCLOSED_BY = '"' DATE_FORMAT = 'DD/MM/YYYY' NULL_IF = ('n/a'))
    ON_ERROR = CONTINUE;
