CREATE TABLE readings (sensor TINYINT, level DOUBLE, note VARCHAR(5));
