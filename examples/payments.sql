CREATE TABLE payments (payment_id INT, payee VARCHAR(12), paid DATE, amount NUMBER(10,2));

COPY INTO payments FROM @supplier
  FILE_FORMAT = (TYPE = CSV SKIP_HEADER = 1)
  ON_ERROR = CONTINUE;
