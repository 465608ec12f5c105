CREATE TABLE orders (
    order_id INT NOT NULL,
    customer VARCHAR(20),
    placed   DATE,
    total    NUMBER(10,2)
);

CREATE FILE FORMAT supplier_csv
    TYPE = CSV
    SKIP_HEADER = 1
    FIELD_OPTIONALLY_ENCLOSED_BY = '"';

COPY INTO orders
FROM @supplier/orders
FILE_FORMAT = (FORMAT_NAME = 'supplier_csv')
ON_ERROR = CONTINUE;
