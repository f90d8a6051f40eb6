CREATE VIEW records AS FROM read_ndjson('trades.jsonl', columns = {
  partition: 'INTEGER', "offset": 'BIGINT', time: 'TIMESTAMP',
  key: 'VARCHAR', keyBase64: 'VARCHAR', value: 'VARCHAR', valueBase64: 'VARCHAR',
  headers: 'STRUCT(key VARCHAR, keyBase64 VARCHAR, value VARCHAR, valueBase64 VARCHAR)[]'
});

SELECT time::DATE AS day, key AS symbol,
       sum((value->>'shares')::INTEGER) AS shares,
       arg_max((value->>'cents')::INTEGER, "offset") AS close
FROM records GROUP BY ALL ORDER BY ALL;
