CREATE TABLE orders (
    id       INTEGER NOT NULL ENCODE az64,
    customer VARCHAR(40),
    placed   DATE SORTKEY,
    total    DECIMAL(10,2)
);

COPY orders FROM 's3://supplier/orders' IAM_ROLE default
CSV IGNOREHEADER 1 MAXERROR 10;
